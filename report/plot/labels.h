/* Short labels that still tell long names apart. */
#ifndef SP_REPORT_PLOT_LABELS_H
#define SP_REPORT_PLOT_LABELS_H

#include <glib.h>

/* A label for each name, in the same order. A long signature becomes its function's name. Long
 * names of one function, or with the same first word, keep only the words in which they differ:
 * "mpi:send … bytes=64 …". */
GPtrArray *sp_labels_new(const GPtrArray *names);

#endif
