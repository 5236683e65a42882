/* Phases that compute, call the kernel and sleep, and one that two threads share.
 *
 *   cc -O2 -pthread phases.c $(pkg-config --cflags --libs scope-profiler) -o phases
 *   scope-profiler cpu-usage -- ./phases
 */
#define _POSIX_C_SOURCE 200809L
#include <scope_profiler_rows.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { COMPUTE = 1, READ = 2, SLEEP = 3, BOTH_THREADS = 4, HELPER_ALONE = 5 };

static void compute(void)
{
    volatile double sum = 0;
    for (int i = 1; i < 10000000; i++)
        sum += 1.0 / i;
    (void)sum;
}

static void read_zeros(void)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);

    for (int i = 0; i < 500 && read(fd, buffer, sizeof buffer) > 0; i++)
        continue;
    close(fd);
}

static void nap(void)
{
    const struct timespec length = {0, 20000000};
    nanosleep(&length, NULL);
}

static void measure(unsigned flags, uint64_t key, void (*phase)(void))
{
    sp_row *row = sp_row_create(flags);

    sp_row_start(row, key);
    phase();
    sp_row_stop(row);
    sp_row_destroy(row);
}

static void *help(void *unused)
{
    measure(SP_ROW_THREAD, HELPER_ALONE, compute);
    return unused;
}

static void compute_on_two_threads(void)
{
    pthread_t helper;
    int failed = pthread_create(&helper, NULL, help, NULL);

    compute();
    if (!failed)
        pthread_join(helper, NULL);
}

int main(void)
{
    if (!sp_traced())
        puts("run this under `scope-profiler cpu-usage` to see its rows");
    for (int round = 0; round < 3; round++) {
        measure(0, COMPUTE, compute);
        measure(0, READ, read_zeros);
        measure(0, SLEEP, nap);
    }
    measure(0, BOTH_THREADS, compute_on_two_threads);
    return 0;
}
