/* Times begin/end pairs of a region that is on and of one that is off, in alternating slices.
 * Usage: off_pairs PAIRS. Prints nanoseconds a pair. */
#include "scope_profiler_groups.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SLICES = 20 };

static double time_pairs(int region, long pairs)
{
    clock_t start = clock();

    for (long i = 0; i < pairs; i++) {
        sp_begin(region);
        sp_end(region);
    }
    return (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / (double)pairs;
}

int main(int argc, char **argv)
{
    long pairs = (argc > 1 ? strtol(argv[1], NULL, 10) : 1000000) / SLICES;
    double on_ns = 0, off_ns = 0;

    sp_init("off_pairs", 0);
    int on = sp_region_in_groups("on", "on"), off = sp_region_in_groups("off", "off");
    sp_select_groups("-off");
    for (int slice = 0; slice < SLICES; slice++) {
        on_ns += time_pairs(on, pairs) / SLICES;
        off_ns += time_pairs(off, pairs) / SLICES;
    }
    printf("on %f\noff %f\n", on_ns, off_ns);
    sp_destroy(sp_default_profiler());
    return 0;
}
