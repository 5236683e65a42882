/* Scenarios for sampling several threads and contexts, and for waiting. */
#define _GNU_SOURCE
#include "scope_profiler.h"
#include "truth.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static double process_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

static void openmp(void)
{
    sp_init("run", 0);
    BURN(0.2);
    double before = process_seconds();
    sp_begin(sp_region("team"));
#pragma omp parallel num_threads(4)
    BURN(1.5);
    sp_end(sp_region("team"));
    printf("seconds %f\n", process_seconds() - before);
    CHECK(sp_finalize() == 0);
}

static void *plain_worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    BURN(0.5); /* in the plain worker */
    return NULL;
}

static void *marking_worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    sp_begin(sp_region("own"));
    BURN(0.5); /* in the marking worker */
    sp_end(sp_region("own"));
    return NULL;
}

static void run_worker(void *(*work)(void *), const char *argument)
{
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, work, (void *)argument) == 0);
    pthread_join(worker, NULL);
}

/* No known thread runs while the plain worker does, so only the heartbeat can find it. */
static void workers(void)
{
    sp_init("run", 0);
    sp_begin(sp_region("waiting"));
    run_worker(plain_worker, "plain");
    run_worker(marking_worker, "marking");
    sp_end(sp_region("waiting"));
    CHECK(sp_finalize() == 0);
}

static void *library(void *unused)
{
    sp_profiler *own = sp_create("library", 0);
    int region = sp_profiler_region(own, "library");

    sp_profiler_begin(own, region);
    BURN(0.4); /* in the library */
    sp_profiler_end(own, region);
    CHECK(sp_profiler_finalize(own) == 0);
    sp_destroy(own);
    return unused;
}

static void contexts(void)
{
    pthread_t other;

    sp_init("program", 0);
    CHECK(pthread_create(&other, NULL, library, NULL) == 0);
    sp_begin(sp_region("program"));
    BURN(0.6); /* in the program */
    sp_end(sp_region("program"));
    pthread_join(other, NULL);
    CHECK(sp_finalize() == 0);
}

static void phase(const char *name)
{
    sp_begin(sp_region(name));
    BURN(0.3);
    sp_end(sp_region(name));
}

static void stop_and_start(void)
{
    sp_init("run", 0);
    sp_profiler *bystander = sp_create("bystander", 0);
    phase("before");
    CHECK(sp_profiler_start_sampling(sp_default_profiler(), 1000) == SP_OK);
    phase("first");
    CHECK(sp_stop_sampling() == SP_OK && sp_stop_sampling() == SP_OK);
    phase("between");
    CHECK(sp_start_sampling(0) == SP_ERR_UNSUPPORTED && sp_profiler_finalize(bystander) == 0);
    CHECK(sp_start_sampling(500) == SP_OK);
    phase("second");
    CHECK(sp_finalize() == 0 && sp_start_sampling(1000) == SP_ERR_INACTIVE);
    sp_destroy(bystander);
}

static void waiting(void)
{
    double asleep = 0;

    sp_init("run", 0);
    double start = seconds_on(CLOCK_MONOTONIC);
    sp_begin(sp_region("work"));
    for (int i = 0; i < 5; i++) {
        BURN(0.05);
        double before = seconds_on(CLOCK_MONOTONIC);
        for (struct timespec left = {0, 150000000}; nanosleep(&left, &left) != 0;) { /* sleeps */
        }
        asleep += seconds_on(CLOCK_MONOTONIC) - before;
    }
    sp_end(sp_region("work"));
    printf("asleep %f\n", asleep / (seconds_on(CLOCK_MONOTONIC) - start));
    CHECK(sp_finalize() == 0);
}

static __attribute__((noinline)) void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        BURN(0.002);
    __asm__ volatile("");
}

static void deep_loop(void)
{
    sp_init("run", 0);
    sp_begin(sp_region("work"));
    for (int i = 0; i < 700; i++)
        descend(25 + i % 10);
    sp_end(sp_region("work"));
    CHECK(sp_finalize() == 0);
}

SCENARIOS(SCENARIO(openmp), SCENARIO(workers), SCENARIO(contexts), SCENARIO(stop_and_start),
          SCENARIO(waiting), SCENARIO(deep_loop))
