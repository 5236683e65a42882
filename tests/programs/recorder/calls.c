/* Scenarios for the recorder. Each prints `NAME NUMBER` lines of what it knows to be true. */
#include "scope_profiler.h"
#include "truth.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

static void pairs(int region, long count)
{
    for (long i = 0; i < count; i++) {
        sp_begin(region);
        sp_end(region);
    }
}

static void print_stats(const char *name)
{
    sp_region_stats stats;
    CHECK(sp_profiler_get_region_stats(sp_default_profiler(), sp_region(name), &stats) == SP_OK);
    printf("calls %lld\ntotal %lld\nmin %lld\nmax %lld\n", (long long)stats.calls,
           (long long)stats.total_ns, (long long)stats.min_ns, (long long)stats.max_ns);
}

/* Over a second, so that the calls lie between several anchors. */
static void bracketed(void)
{
    sp_init("run", 0);
    int region = SP_REGION_AT("call"); /* defined here */
    for (int i = 0; i < 60; i++) {
        long long before = sp_now_ns();
        sp_begin(region);
        long long first = sp_now_ns();
        usleep((useconds_t)(i * i * 15));
        long long last = sp_now_ns();
        sp_end(region);
        printf("%lld %lld %lld %lld\n", before, first, last, (long long)sp_now_ns());
    }
    CHECK(sp_finalize() == 0);
}

static void statistics(void)
{
    sp_init("run", 0);
    for (int i = 0; i < 200; i++) {
        sp_begin(sp_region("work"));
        SPIN(5000UL * (unsigned)i);
        sp_end(sp_region("work"));
    }
    print_stats("work");
    CHECK(sp_finalize() == 0);
}

static void descend(int levels, int regions)
{
    char name[32];
    snprintf(name, sizeof name, "level %d", levels % regions);
    int region = sp_region(name);
    sp_scope call = sp_profiler_scope_begin(sp_default_profiler(), region);
    if (levels > 1)
        descend(levels - 1, regions);
    else
        pairs(sp_region("leaf"), 3);
    CHECK(sp_scope_end(&call) == SP_OK);
}

static void recursion(void)
{
    sp_init("run", 0);
    descend(10000, 1);
    descend(2, 1);
    CHECK(sp_profiler_last_error(sp_default_profiler()) == SP_OK);
    print_stats("level 0");
    CHECK(sp_finalize() == 0);
}

static void deep_nest(void)
{
    sp_init("run", 0);
    descend(3000, 3000);
    CHECK(sp_finalize() == 0);
}

static void past_every_frame(void)
{
    sp_init("run", 0);
    int outer = sp_region("outer"), deep = sp_region("deep");
    sp_begin(outer);
    for (int i = 0; i < 100000; i++)
        sp_begin(deep);
    for (int i = 0; i < 100000; i++)
        sp_end(deep);
    pairs(sp_region("after"), 1);
    sp_end(outer);
    CHECK(sp_num_calls(deep) == 100000 && sp_profiler_last_error(sp_default_profiler()) == SP_OK);
    CHECK(sp_finalize() == 0);
}

static void *threaded_pairs(void *name)
{
    sp_begin(sp_region(name));
    pairs(sp_region("shared"), 60000);
    sp_end(sp_region(name));
    return NULL;
}

static void threads(void)
{
    char names[][2] = {"a", "b", "c", "d"};
    pthread_t workers[4];

    sp_init("run", 0);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 4; i++)
            CHECK(pthread_create(&workers[i], NULL, threaded_pairs, names[i]) == 0);
        for (int i = 0; i < 4; i++)
            pthread_join(workers[i], NULL);
    }
    print_stats("shared");
    CHECK(sp_finalize() == 0);
}

static void flushes(void)
{
    sp_init("run", 0);
    int open = sp_region("open");
    sp_begin(open);
    pairs(open, 2);
    pairs(sp_region("inner"), 50000);
    CHECK(sp_profiler_flush(sp_default_profiler()) == 0);
    CHECK(rename(sp_output_path(), "flushed") == 0);
    pairs(sp_region("inner"), 5);
    sp_end(open);
    CHECK(sp_finalize() == 0);
}

static void resets(void)
{
    sp_init("run", 0);
    int before = sp_region("before"), both = sp_region("both");
    for (int round = 0; round < 3; round++) {
        sp_begin(before);
        pairs(both, 40000);
        BURN(0.05);
        sp_end(before);
        CHECK(sp_profiler_reset(sp_default_profiler()) == SP_OK);
    }
    pairs(both, 7);
    print_stats("both");
    CHECK(sp_finalize() == 0);
}

static void contexts(void)
{
    sp_profiler *first = sp_create("first", 1), *second = sp_create("second", 2);
    sp_profiler *dropped = sp_create("dropped", 0);
    int a = sp_profiler_region(first, "a"), b = sp_profiler_region(second, "b");

    for (int i = 0; i < 30000; i++) {
        sp_profiler_begin(first, a);
        sp_scope call = sp_profiler_scope_begin(second, b);
        sp_profiler_begin(dropped, sp_profiler_region(dropped, "c"));
        sp_profiler_end(first, a);
        CHECK(sp_profiler_end_last(dropped) == SP_OK && sp_scope_end(&call) == SP_OK);
    }
    sp_scope stale = sp_profiler_scope_begin(dropped, 0);
    sp_destroy(dropped);
    CHECK(sp_scope_end(&stale) == SP_ERR_UNMATCHED_END);
    CHECK(sp_profiler_finalize(first) == 0 && sp_profiler_finalize(second) == 0);
    sp_destroy(first);
    sp_destroy(second);
}

static void late_folder(void)
{
    sp_init("later/run", 0);
    pairs(sp_region("early"), 1000);
    CHECK(sp_profiler_flush(sp_default_profiler()) == 1);
    CHECK(sp_profiler_last_error(sp_default_profiler()) == SP_ERR_IO);
    CHECK(mkdir("later", 0777) == 0 && sp_finalize() == 0);
}

static void many_calls(void)
{
    long before = peak_kib();
    sp_init("run", 0);
    sp_begin(sp_region("outer"));
    pairs(sp_region("inner"), 5000000);
    sp_end(sp_region("outer"));
    CHECK(sp_finalize() == 0);
    printf("growth %ld\n", peak_kib() - before);
}

static void not_sampled(void)
{
    sp_init("run", 0);
    CHECK(sp_start_sampling(1000) == SP_ERR_UNSUPPORTED);
    pairs(sp_region("timed"), 2);
    CHECK(sp_finalize() == 0);
}

SCENARIOS(SCENARIO(bracketed), SCENARIO(statistics), SCENARIO(recursion), SCENARIO(deep_nest),
          SCENARIO(past_every_frame), SCENARIO(threads), SCENARIO(flushes), SCENARIO(resets),
          SCENARIO(contexts), SCENARIO(late_folder), SCENARIO(many_calls), SCENARIO(not_sampled))
