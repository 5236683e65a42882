/* Nested and recursive regions, as a program or a library, for either runtime. */
#include "scope_profiler.h"

#include <stdlib.h>

static int outer, inner;

int start(int rank)
{
    int failed = sp_init("run", rank);
    outer = sp_region_at("outer", "regions.c", 7);
    inner = sp_region("inner é");
    sp_region("unused");
    return failed;
}

static void spin(long turns)
{
    for (volatile long turn = 0; turn < turns; turn++) { /* the hot line */
    }
}

void step(void)
{
    sp_begin(outer);
    spin(100);
    sp_begin(inner);
    spin(100);
    sp_begin(inner);
    spin(100);
    sp_end(inner);
    spin(100);
    sp_end(inner);
    spin(100);
    sp_end(outer);
}

/* Usage: regions RANK STEPS [TURNS] */
int main(int count, char **words)
{
    if (count < 3 || start(atoi(words[1])) != 0)
        return 1;
    for (int i = atoi(words[2]); i > 0; i--)
        step();
    if (count > 3) {
        sp_begin(outer);
        spin(atol(words[3]));
        sp_end(outer);
    }
    return sp_finalize();
}
