/* What an interval costs beside a call, and a row beside the two getrusage calls in it. */
#define _GNU_SOURCE
#include <scope_profiler_rows.h>
#include <scope_profiler_tasks.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { BATCH = 4096 };

static int64_t start_ns;

static void lap(const char *name, long count)
{
    printf("%s %f\n", name, (double)(sp_now_ns() - start_ns) / (double)count);
    start_ns = sp_now_ns();
}

static void time_rows(const char *name, long count)
{
    sp_row *row = sp_row_create(SP_ROW_THREAD);

    start_ns = sp_now_ns();
    for (long i = 0; i < count; i++) {
        sp_row_start(row, (uint64_t)i % 16);
        sp_row_stop(row);
    }
    lap(name, count);
    sp_row_destroy(row);
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) : 1;
    static sp_interval batch[BATCH];
    struct rusage usage;

    time_rows("row", count);
    for (long i = 0; i < 2 * count; i++)
        getrusage(RUSAGE_THREAD, &usage);
    lap("getrusage", count);
    sp_init("run", 0);
    time_rows("recorded row", count);

    int region = sp_region("task");
    for (long i = 0; i < count; i++) {
        sp_begin(region);
        sp_end(region);
    }
    lap("call", count);
    for (long done = 0; done < count; done += BATCH) {
        for (long i = 0; i < BATCH; i++) {
            int64_t time_ns = start_ns + 10 * (done + i);
            batch[i] = (sp_interval){time_ns, time_ns + 7, region, 1};
        }
        sp_add_intervals(0, batch, BATCH, 0);
    }
    lap("interval", count);
    return sp_finalize();
}
