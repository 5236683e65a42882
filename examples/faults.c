/* Two passes over the same memory, of which the first is slow. Events tell why.
 *
 *   cc -g -O2 faults.c $(pkg-config --cflags --libs scope-profiler) -o faults
 *   SCOPE_PROFILER_COUNTERS=page-faults,cache-misses ./faults && scope-profiler inspect .
 *   SCOPE_PROFILER_SAMPLE_EVENT=page-faults ./faults && scope-profiler native-lines . */
#include "scope_profiler.h"

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 16 << 20, STRIDE = 64 };

int main(void)
{
    double *values = malloc(COUNT * sizeof *values), sum = 0;

    if (!values)
        return 1;
    sp_init("faults", 0);
    int fill = sp_region("fill"), add = sp_region("add");

    sp_begin(fill);
    for (int i = 0; i < COUNT; i += STRIDE)
        values[i] = i;
    sp_end(fill);

    sp_begin(add);
    for (int i = 0; i < COUNT; i += STRIDE)
        sum += values[i];
    sp_end(add);

    printf("%g\n", sum);
    free(values);
    return sp_finalize();
}
