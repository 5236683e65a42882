/* BURNER(name) defines name(seconds), which computes for that much CPU time and prints it. Like
 * BURN in truth.h, it reads the clock seldom. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#define BURNER(name)                                                                               \
    __attribute__((noinline)) static void name(double seconds)                                     \
    {                                                                                              \
        double start = thread_seconds();                                                           \
        while (thread_seconds() - start < seconds)                                                 \
            for (volatile int turn = 0; turn < 4000000; turn = turn + 1)                           \
                continue;                                                                          \
        printf(#name " %f\n", thread_seconds() - start);                                           \
        fflush(stdout);                                                                            \
    }
