/* The C side of mixed.f90. */
#include "scope_profiler.h"

#include <unistd.h>

void in_c(char step)
{
    if (step == 'i')
        sp_init("profile", 0);
    if (step == 'o')
        sp_init("other", 1);
    if (step == 'f')
        sp_finalize();
    if (step == 'x')
        _exit(0);
    if (step == 'w') {
        sp_begin(sp_region("c"));
        sp_end(sp_region("c"));
    }
}
