/* Does the given number of rounds of work in regions, and prints the CPU time that they took. With
 * 0 it works until it is killed. */
#include <scope_profiler.h>

#include "truth.h"

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? atol(argv[1]) : 0;
    sp_init("busy", argc > 2 ? atoi(argv[2]) : 0);
    int step = sp_region("step"), part = sp_region("part");
    double start = thread_seconds();
    for (long round = 0; !rounds || round < rounds; round++) {
        sp_begin(step);
        SPIN(100000);
        for (int i = 0; i < 4; i++) {
            sp_begin(part);
            SPIN(25000);
            sp_end(part);
        }
        sp_end(step);
    }
    printf("cpu %f\n", thread_seconds() - start);
    return sp_finalize();
}
