#ifndef SP_CLI_DISPATCH_H
#define SP_CLI_DISPATCH_H

/* Runs the verb that the NULL-ended words name, prints its error, and returns the exit status. */
int sp_cli_run(char *const *words);

#endif
