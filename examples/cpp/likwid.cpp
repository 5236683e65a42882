// Each scope is a timed region and a LIKWID marker region of the same name.
//
//     c++ -O2 -DLIKWID_PERFMON likwid.cpp $(pkg-config --cflags --libs scope-profiler) -llikwid
//     likwid-perfctr -C 0 -g FLOPS_DP -m ./a.out
#include <cstdio>

#define SP_USE_LIKWID
#include "scope_profiler.hpp"

int main()
{
    sp::LikwidSession counters;
    sp_init("likwid", 0);
    double sum = 0;
    {
        SP_PROFILE_SCOPE("harmonic");
        for (int i = 1; i <= 10000000; i++)
            sum += 1.0 / i;
    }
    std::printf("sum %.4f\n", sum);
    return sp_finalize();
}
