/* An empty process, or with -DPROFILED an empty run. */
#ifdef PROFILED
#include "scope_profiler.h"

int main(void)
{
    return sp_init("empty", 0) || sp_finalize();
}
#else
int main(void)
{
    return 0;
}
#endif
