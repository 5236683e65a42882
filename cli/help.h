/* The text of --help, from the command table. */
#ifndef SP_CLI_HELP_H
#define SP_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

#define SP_TOOL_SUMMARY "Find the hottest source lines of C, C++ and Fortran programs."

void sp_help_overview(FILE *out);
void sp_help_command(const SpCommand *command, FILE *out);

/* Such as "-i, --include PATTERN...". */
char *sp_help_option_synopsis(const SpCommand *command, const GOptionEntry *option);
/* The paragraphs of its description, each as one line, and a last one on unoffered options. */
GPtrArray *sp_help_paragraphs(const SpCommand *command);

#endif
