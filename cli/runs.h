/* For verbs that take several runs: which of their paths belong together, and what to call them. */
#ifndef SP_CLI_RUNS_H
#define SP_CLI_RUNS_H

#include "cli/inputs.h"
#include "report/run.h"

/* SpRun pointers, in the order of the paths. Files that differ only from "_rank<N>" on are one
 * run, unless each was given a label; any other file or folder is a run of its own. `labels` is
 * NULL or NULL-ended. Prints the runs' warnings. */
GPtrArray *sp_cli_load_runs(const char *const *paths, const char *const *labels, SpNeed need,
                            GError **error);

/* The same grouping, without loading: for each run, a NULL-ended GPtrArray of its paths, which are
 * borrowed. */
GPtrArray *sp_cli_paths_by_run(const char *const *paths);

/* Lists files that were written, on stdout. */
void sp_cli_print_paths(const GPtrArray *paths);

#endif
