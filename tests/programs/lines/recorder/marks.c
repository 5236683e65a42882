/* Spends its time in the runtime. Its folder has the name of one of the runtime's own. */
#include <scope_profiler.h>

#include <time.h>

int main(void)
{
    sp_init("marks", 0);
    int region = sp_region("tick");
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
        for (int i = 0; i < 10000; i++) {
            sp_begin(region);
            sp_end(region);
        }
    }
    return sp_finalize();
}
