/* The program that others exec. It fails, or dies, if it inherits anything of a profiler. */
#include "host.h"

int main(int argc, char **argv)
{
    struct sigaction action;
    sigset_t mask, pending;
    (void)argv;

    sigpending(&pending);
    CHECK(!sigismember(&pending, SIGPROF));
    sigaction(SIGPROF, NULL, &action);
    CHECK(action.sa_handler == SIG_DFL);
    sigprocmask(SIG_SETMASK, NULL, &mask);
    CHECK(sigismember(&mask, SIGPROF) == (argc > 1) && sigismember(&mask, SIGTERM) == (argc > 1));
    mask_all_signals(SIG_UNBLOCK);
    CHECK(count_entries("/proc/self/fd") == 4);
    BURN(0.001 * (double)setting("FRESH_MS", 0));
    /* A child from before the exec would hold the journal's lock into the next run. */
    while (wait(NULL) > 0)
        continue;
    return 0;
}
