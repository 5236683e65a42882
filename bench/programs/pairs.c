/* Times begin/end pairs against two bare counter reads, in the same process, in alternating slices.
 * Usage: pairs THREADS REGIONS PAIRS. Prints nanoseconds a pair, in each thread's own time.
 *
 * Compiled as C++, it times SP_PROFILE_SCOPE at ten sites, or for more regions sp::Scope. */
#ifdef __cplusplus
#include "scope_profiler.hpp"
#else
#include "scope_profiler.h"
#endif

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SLICES = 20, MAX_THREADS = 8 };

static long region_count, slice_pairs;
static pthread_barrier_t together;

struct costs {
    double pair, counter, clock;
};

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline uint64_t counter(void)
{
#ifdef __aarch64__
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return __builtin_ia32_rdtsc();
#endif
}

#define SITE(name)                                                                                 \
    {                                                                                              \
        SP_PROFILE_SCOPE(name);                                                                    \
    }

static void pairs(void)
{
    const int regions = (int)region_count;
    int region = 0;

#ifdef __cplusplus
    for (long left = slice_pairs / 10; regions == 10 && left; left--) {
        SITE("a") SITE("b") SITE("c") SITE("d") SITE("e");
        SITE("f") SITE("g") SITE("h") SITE("i") SITE("j");
    }
    if (regions == 10)
        return;
#endif
    for (long left = slice_pairs; left; left--) {
#ifdef __cplusplus
        const sp::Scope scope(region);
#else
        sp_begin(region);
        sp_end(region);
#endif
        region = region + 1 == regions ? 0 : region + 1;
    }
}

static void counter_reads(void)
{
    for (long left = slice_pairs; left; left--) {
        uint64_t first = counter(), second = counter();
        __asm__ volatile("" : : "r"(first), "r"(second));
    }
}

/* The array is small and used again, which spares this peer all page faults. */
static void clock_reads(void)
{
    int64_t times[1024][2];

    for (long left = slice_pairs; left; left--) {
        times[left % 1024][0] = now_ns(CLOCK_MONOTONIC);
        times[left % 1024][1] = now_ns(CLOCK_MONOTONIC);
    }
    __asm__ volatile("" : : "r"(times) : "memory");
}

static double slice(void (*work)(void))
{
    pthread_barrier_wait(&together);
    int64_t start = now_ns(CLOCK_MONOTONIC);
    work();
    return (double)(now_ns(CLOCK_MONOTONIC) - start) / (double)(slice_pairs * SLICES);
}

static void *measure(void *result)
{
    struct costs *costs = (struct costs *)result;

    for (int i = 0; i < SLICES; i++) {
        costs->pair += slice(pairs);
        costs->counter += slice(counter_reads);
        costs->clock += slice(clock_reads);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct costs costs[MAX_THREADS] = {{0, 0, 0}};
    pthread_t threads[MAX_THREADS];
    int thread_count = argc == 4 ? atoi(argv[1]) : 0;

    if (thread_count < 1 || thread_count > MAX_THREADS)
        return 2;
    region_count = atol(argv[2]);
    slice_pairs = atol(argv[3]) / SLICES;
    sp_init("pairs", 0);
    for (int i = 0; i < region_count; i++) {
        char name[32];
        snprintf(name, sizeof name, "region %d", i);
        sp_region(name);
    }
    pthread_barrier_init(&together, NULL, (unsigned)thread_count);
    for (int i = 1; i < thread_count; i++)
        pthread_create(&threads[i], NULL, measure, &costs[i]);
    measure(&costs[0]);
    for (int i = 1; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
        costs[0].pair += costs[i].pair;
        costs[0].counter += costs[i].counter;
        costs[0].clock += costs[i].clock;
    }
    printf("pair %f\ncounter %f\nclock %f\n", costs[0].pair / thread_count,
           costs[0].counter / thread_count, costs[0].clock / thread_count);
    sp_destroy(sp_default_profiler());
    return 0;
}
