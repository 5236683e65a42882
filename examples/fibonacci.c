/* Fibonacci numbers on a work-stealing pool whose workers time themselves, as the warps of a GPU
 * would. Their intervals are handed in afterwards.
 *
 *   cc -O2 -pthread fibonacci.c $(pkg-config --cflags --libs scope-profiler) -o fibonacci
 *   ./fibonacci 40 && scope-profiler inspect . && scope-profiler report .
 */
#include <scope_profiler_tasks.h>

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORKERS = 4, LARGEST = 60, SERIAL_BELOW = 22, TASKS_PER_INTERVAL = 16, CAPACITY = 4096 };

struct worker {
    pthread_t thread;
    pthread_mutex_t lock;
    int queue[LARGEST], queued; /* the owner takes the newest, and thieves the oldest */
    long long sum;
    sp_interval intervals[CAPACITY];
    size_t count;
    uint64_t dropped;
};

static struct worker workers[WORKERS];
static int unfinished = 1, own_region, stolen_region;

static long long fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void push(struct worker *worker, int n)
{
    pthread_mutex_lock(&worker->lock);
    worker->queue[worker->queued++] = n;
    pthread_mutex_unlock(&worker->lock);
}

/* -1 if the queue is empty. */
static int take(struct worker *worker, int oldest)
{
    pthread_mutex_lock(&worker->lock);
    int n = worker->queued ? worker->queue[oldest ? 0 : worker->queued - 1] : -1;
    if (n >= 0 && --worker->queued && oldest)
        memmove(worker->queue, worker->queue + 1, worker->queued * sizeof n);
    pthread_mutex_unlock(&worker->lock);
    return n;
}

static void run_task(struct worker *self, int n)
{
    for (; n >= SERIAL_BELOW; n--) {
        __atomic_fetch_add(&unfinished, 1, __ATOMIC_RELAXED);
        push(self, n - 2);
    }
    self->sum += fibonacci(n);
    __atomic_fetch_sub(&unfinished, 1, __ATOMIC_RELAXED);
}

static void run_interval(struct worker *self, int n, int region)
{
    sp_interval interval = {sp_now_ns(), 0, region, 0};

    do
        run_task(self, n);
    while (++interval.tasks < TASKS_PER_INTERVAL && (n = take(self, 0)) >= 0);
    interval.end_ns = sp_now_ns();
    if (self->count < CAPACITY)
        self->intervals[self->count++] = interval;
    else
        self->dropped++;
}

static void *work(void *argument)
{
    struct worker *self = argument;

    for (unsigned victim = 0; __atomic_load_n(&unfinished, __ATOMIC_RELAXED);) {
        int n = take(self, 0);
        if (n >= 0)
            run_interval(self, n, own_region);
        else if ((n = take(&workers[victim++ % WORKERS], 1)) >= 0)
            run_interval(self, n, stolen_region);
        else
            sched_yield();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 38;
    long long sum = 0;

    if (n < 0 || n > LARGEST) {
        fprintf(stderr, "usage: %s [0..%d]\n", argv[0], LARGEST);
        return 2;
    }
    sp_init("fibonacci", 0);
    int pool_region = sp_region("pool");
    own_region = sp_region("own tasks");
    stolen_region = sp_region("stolen tasks");
    for (int w = 0; w < WORKERS; w++)
        pthread_mutex_init(&workers[w].lock, NULL);
    push(&workers[0], n);

    sp_begin(pool_region);
    for (int w = 0; w < WORKERS; w++)
        if (pthread_create(&workers[w].thread, NULL, work, &workers[w]) != 0)
            return 1;
    for (int w = 0; w < WORKERS; w++)
        pthread_join(workers[w].thread, NULL);
    sp_end(pool_region);

    for (uint32_t w = 0; w < WORKERS; w++) {
        sp_add_intervals(w, workers[w].intervals, workers[w].count, workers[w].dropped);
        sum += workers[w].sum;
    }
    printf("fib(%d) = %lld\n", n, sum);

    const sp_profile_export_options options = {.output_directory = "profile/fib_%i",
                                               .label = "fib"};
    sp_profile_export_result result = sp_export_profile(&options);
    if (result.status == SP_EXPORT_SUCCESS)
        printf("%zu intervals are in %s\n", result.recorded_intervals, result.result_directory);
    else
        fprintf(stderr, "no export: %s\n", sp_profile_export_status_string(result.status));
    return sp_finalize();
}
