/* Programs that are killed, and that leave the count of their finished calls in a file. */
#include "host.h"

#define MAX_THREADS 4

static long *finished;

static void open_counts(void)
{
    const size_t size = MAX_THREADS * sizeof *finished;
    int fd = open("finished", O_RDWR | O_CREAT | O_TRUNC, 0600);

    CHECK(ftruncate(fd, (off_t)size) == 0);
    finished = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void *step(void *counter)
{
    long *count = counter, calls = setting("CALLS", 0), pause = setting("PAUSE_ROUNDS", 0);
    int region = sp_region("step");

    while (*count < calls) {
        sp_begin(region);
        sp_end(region);
        STORE(*count, *count + 1);
        SPIN(pause);
    }
    return NULL;
}

static void step_on_threads(void)
{
    pthread_t threads[MAX_THREADS];
    long count = setting("THREADS", 1);

    for (long i = 1; i < count; i++)
        threads[i] = start_thread(step, &finished[i]);
    step(&finished[0]);
    for (long i = 1; i < count; i++)
        join(threads[i]);
}

/* SIGKILL comes by a timer, which hits any instruction, those of sp_finalize too. */
static void killed_at_random(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    long after_us = setting("AFTER_US", 0);
    struct itimerspec when = {{0, 0}, {after_us / 1000000, 1000 * (after_us % 1000000)}};
    timer_t timer;

    open_counts();
    begin_run();
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &when, NULL);
    step_on_threads();
    CHECK(sp_profiler_flush(sp_default_profiler()) == 0);
    end_run();
}

static void end_as_asked(void)
{
    if (setting("KILL", 0))
        raise(SIGKILL);
    end_run();
}

static void fills_the_limit(void)
{
    sp_region_stats stats;

    open_counts();
    begin_run();
    step_on_threads();
    work_in("work", 0.001 * (double)setting("WORK_MS", 0));
    for (long left = setting("FLUSHES", 0); left; left--)
        CHECK(sp_profiler_flush(sp_default_profiler()) == 0);
    sp_profiler_get_region_stats(sp_default_profiler(), sp_region("step"), &stats);
    printf("total %lld\n", (long long)stats.total_ns);
    fflush(stdout);
    end_as_asked();
}

/* Prints how many calls had finished a second before the last one. */
static void steps_slowly(void)
{
    long earlier = 0;

    begin_run();
    make_calls("step", setting("CALLS", 0));
    for (double start = seconds_on(CLOCK_MONOTONIC); !earlier;) {
        make_calls("step", 1);
        usleep(2000);
        if (seconds_on(CLOCK_MONOTONIC) > start + 0.1)
            earlier = sp_num_calls(sp_region("step"));
    }
    for (int round = 0; round < 500; round++) {
        usleep(2000);
        make_calls("step", 1);
    }
    printf("earlier %ld\n", earlier);
    fflush(stdout);
    end_as_asked();
}

static void passes_by(void)
{
    sp_destroy(sp_create("other", 0));
}

SCENARIOS(SCENARIO(killed_at_random), SCENARIO(fills_the_limit), SCENARIO(steps_slowly),
          SCENARIO(passes_by))
