/* Each of 190 regions calls each other, again and again: 36,290 call paths throughout the run. */
#include "scope_profiler.h"

#include <stdio.h>

enum { REGIONS = 190, ROUNDS = 40 };

int main(void)
{
    int regions[REGIONS];
    sp_init("run", 0);
    for (int i = 0; i < REGIONS; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%d", i);
        regions[i] = sp_region(name);
    }
    for (int outer = 0; outer < ROUNDS * REGIONS; outer++) {
        sp_begin(regions[outer % REGIONS]);
        for (int inner = 0; inner < REGIONS; inner++) {
            sp_begin(regions[inner]);
            sp_end(regions[inner]);
        }
        sp_end(regions[outer % REGIONS]);
    }
    return sp_finalize();
}
