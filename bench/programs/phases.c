/* Four lines take turns in a random order, for random spells that are much shorter than a sampling
 * period. Samples are then independent draws, which is what an interval of a share assumes. Prints
 * each line's true share of the thread's CPU time. */
#define _GNU_SOURCE
#include "scope_profiler.h"
#include "truth.h"

enum { PARTS = 4, LONGEST_SPELL = 200000 };

__attribute__((noinline)) static void part0(unsigned long rounds)
{
    SPIN(rounds * 10 / 5); /* part 0 */
}

__attribute__((noinline)) static void part1(unsigned long rounds)
{
    SPIN(rounds * 6 / 5); /* part 1 */
}

__attribute__((noinline)) static void part2(unsigned long rounds)
{
    SPIN(rounds * 3 / 5); /* part 2 */
}

__attribute__((noinline)) static void part3(unsigned long rounds)
{
    SPIN(rounds * 1 / 5); /* part 3 */
}

int main(int argc, char **argv)
{
    void (*const parts[PARTS])(unsigned long) = {part0, part1, part2, part3};
    CHECK(argc == 3);
    double seconds = strtod(argv[1], NULL), spent[PARTS] = {0};
    srand48(strtol(argv[2], NULL, 10));

    sp_init("run", 0);
    int work = sp_region("work");
    sp_begin(work);
    double start = thread_seconds(), now = start;
    while (now - start < seconds) {
        double before = now;
        long part = lrand48() % PARTS;
        parts[part]((unsigned long)(lrand48() % LONGEST_SPELL));
        now = thread_seconds();
        spent[part] += now - before;
    }
    sp_end(work);
    for (int part = 0; part < PARTS; part++)
        printf("%d %f\n", part, spent[part] / (now - start));
    return sp_finalize();
}
