/* Calls kernel() in the region "work" for a tenth of a second of CPU time. */
#include "scope_profiler.h"

#include <time.h>

double kernel(double x, long count);

static volatile double value = 1;
static volatile long count = 100000;

int main(void)
{
    sp_init("run", 0);
    int work = sp_region("work");
    sp_begin(work);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        value = kernel(value, count);
    sp_end(work);
    return sp_finalize();
}
