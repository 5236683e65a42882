/* The C side of driver.py.
 *
 *     cc -std=c99 -g -O2 -fPIC -shared kernels.c scope_profiler.c -o libkernels.so
 */
#include <stdlib.h>
#include <string.h>

#include "scope_profiler.h"

int kernels_start_profiling(const char *prefix, int rank)
{
    return sp_init(prefix, rank);
}

int kernels_stop_profiling(void)
{
    return sp_finalize();
}

/* The squared change of the last sweep over n points, or -1 without memory. */
double kernels_jacobi_solve(int n, int sweeps)
{
    const int stencil = SP_REGION_AT("c:stencil"), residual = SP_REGION_AT("c:residual");
    double *u = calloc(2 * (size_t)n, sizeof *u), change = 0;
    if (!u)
        return -1;
    double *next = u + n;

    for (int sweep = 0; sweep < sweeps; sweep++) {
        sp_begin(stencil);
        for (int i = 1; i < n - 1; i++)
            next[i] = 0.5 * (u[i - 1] + u[i + 1] + 1.0 / i);
        sp_end(stencil);

        sp_begin(residual);
        change = 0;
        for (int i = 1; i < n - 1; i++)
            change += (next[i] - u[i]) * (next[i] - u[i]);
        sp_end(residual);
        memcpy(u, next, (size_t)n * sizeof *u);
    }
    free(u);
    return change;
}
