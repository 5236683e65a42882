/* Usage: starts COUNT FIRST SECOND. Runs two programs in turn, and prints the microseconds that
 * each takes from its start to its end. */
#include "truth.h"

#include <spawn.h>
#include <sys/wait.h>

extern char **environ;

static double run(char *program)
{
    char *arguments[] = {program, NULL};
    double start = seconds_on(CLOCK_MONOTONIC);
    pid_t child;
    int status;

    CHECK(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return seconds_on(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
    double first = 0, second = 0;

    CHECK(argc == 4);
    long count = strtol(argv[1], NULL, 10);
    for (long i = 0; i < count; i++) {
        first += run(argv[2]);
        second += run(argv[3]);
    }
    printf("first %f\nsecond %f\n", 1e6 * first / (double)count, 1e6 * second / (double)count);
    return 0;
}
