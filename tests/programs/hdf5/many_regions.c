/* Usage: many_regions REGIONS ROUNDS. Calls each region once a round, all inside one outer call. */
#include "scope_profiler.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3 || sp_init("run", 0) != 0)
        return 1;
    long regions = strtol(argv[1], NULL, 10);
    sp_begin(sp_region("outer"));
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        for (long i = 0; i < regions; i++) {
            char name[32];
            snprintf(name, sizeof name, "part %ld", i);
            int part = sp_region(name);
            sp_begin(part);
            sp_end(part);
        }
    }
    sp_end(sp_region("outer"));
    return sp_finalize();
}
