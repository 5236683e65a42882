/* Writes the files of a program that died without finalizing. */
#ifndef SP_DAEMON_RECOVERY_H
#define SP_DAEMON_RECOVERY_H

#include <glib.h>

/* Runs the verb `recover` in a process of its own, which takes its memory and its crashes with it,
 * and waits. Returns a sentence on how it went, or NULL if the run has no journal any more. */
char *sp_recover_dead_run(guint64 run_id, const char *live_path, const char *journal_path);

#endif
