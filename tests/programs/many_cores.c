/* Preloaded, it makes the machine seem to have 32 cores. */
#define _GNU_SOURCE
#include <sched.h>

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpuset)
{
    (void)pid;
    CPU_ZERO_S(size, cpuset);
    for (int core = 0; core < 32; core++)
        CPU_SET_S(core, size, cpuset);
    return 0;
}
