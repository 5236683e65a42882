/* The paths of source files as debug information spells them. */
#ifndef SP_SYMBOLIZE_PATHS_H
#define SP_SYMBOLIZE_PATHS_H

/* Removes `.` and `..` parts, so that one file has one name. A relative path stays relative. */
char *sp_tidy_path_new(const char *path);

#endif
