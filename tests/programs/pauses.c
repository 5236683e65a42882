/* Makes 50,000 calls inside an open region and says so. It goes on at the end of its input. */
#include "scope_profiler.h"

#include <stdio.h>

static void make_calls(int region)
{
    for (int call = 0; call < 50000; call++) {
        sp_begin(region);
        for (volatile int i = 0; i < 300; i++) {
        }
        sp_end(region);
    }
}

int main(void)
{
    sp_init("run", 0);
    int outer = sp_region("outer"), step = sp_region("step");
    sp_begin(outer);
    make_calls(step);
    puts("paused");
    if (fflush(stdout) != 0 || getchar() != EOF)
        return 1;
    make_calls(step);
    sp_end(outer);
    return sp_finalize();
}
