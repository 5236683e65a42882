/* A kernel that spends its time in the vDSO. */
#include <time.h>

double kernel(double x, long count);

double kernel(double x, long count)
{
    struct timespec now;
    for (long i = 0; i < count; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return x;
}
