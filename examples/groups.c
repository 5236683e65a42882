/* Regions in groups, of which a run records some.
 *
 *   cc -g -O2 groups.c $(pkg-config --cflags --libs scope-profiler) -o groups
 *   SCOPE_PROFILER_GROUPS=-io ./groups && scope-profiler inspect .
 *   scope-profiler run --groups solver -- ./groups */
#include "scope_profiler_groups.h"

#include <stdio.h>

enum { CELLS = 100000, STEPS = 200 };
static double cells[CELLS] = {1};

static void relax(void)
{
    int region = sp_region_in_groups("relax", "solver");

    sp_begin(region);
    for (int i = 1; i < CELLS - 1; i++)
        cells[i] = (cells[i - 1] + cells[i + 1]) / 2;
    sp_end(region);
}

static void checkpoint(FILE *file)
{
    int region = sp_region_in_groups("checkpoint", "io,restart");

    sp_begin(region);
    rewind(file);
    fwrite(cells, sizeof cells, 1, file);
    sp_end(region);
}

int main(void)
{
    FILE *file = tmpfile();

    if (!file)
        return 1;
    sp_init("groups", 0);
    int step = sp_region("step");
    for (int i = 0; i < STEPS; i++) {
        sp_begin(step);
        relax();
        if (i % 10 == 0)
            checkpoint(file);
        sp_end(step);
    }
    fclose(file);
    return sp_finalize();
}
