/* Spins in two regions, the second on another thread, and prints the CPU time of each. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "scope_profiler.h"

#include <stdio.h>
#include <time.h>
#ifndef NO_THREADS
#include <pthread.h>
#endif

static volatile double sink;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Longer than a tick, so that the clock is seldom read: see BURN in truth.h. */
/* clang-format off */
static __attribute__((noinline)) void spin(void)
{
    for (int i = 0; i < 3000000; i++) sink = sink * 0.5 + 1; /* HOT */
}
/* clang-format on */

static void *work(void *name)
{
    int region = sp_region((const char *)name);
    sp_begin(region);
    double start = cpu_seconds();
    while (cpu_seconds() - start < 0.25)
        spin();
    printf("%s %f\n", (const char *)name, cpu_seconds() - start);
    sp_end(region);
    return NULL;
}

int main(void)
{
    static char first[] = "first", second[] = "second";
    if (sp_init("run", 0) != SP_OK)
        return 1;
    work(first);
#ifdef NO_THREADS
    work(second);
#else
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, second) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
#endif
    return sp_finalize();
}
