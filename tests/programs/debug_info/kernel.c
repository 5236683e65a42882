#include "step.h"

double kernel(double x, long count);

__attribute__((noinline)) double kernel(double x, long count)
{
    for (long i = 0; i < count; i++)
        x = step(x); /* CALL */
    return x;
}

#ifdef WITH_UNUSED
/* So large that, discarded to address 0, its lines reach over all the live code. */
void unused(volatile int *sink)
{
    *sink = 1;
    __asm__ volatile(".fill 200000, 4, 0"); /* UNUSED */
    *sink = 2;
}
#endif
