/* Times the unwinder alone, and glibc's backtrace, on a stack of 30 frames. */
#include "tests/programs/unwind/unwinder.c"

#include <execinfo.h>
#include <stdio.h>
#include <time.h>

static long rounds;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static __attribute__((noinline)) void measure(void)
{
    static struct sp_stack stack;
    static ucontext_t context;
    void *workspace = sp_pages_new(sp_capture_workspace_size()), *frames[64];
    getcontext(&context);
    backtrace(frames, 64);
    double start = now_ns();
    for (long i = 0; i < rounds; i++)
        sp_capture_stack(&context, workspace, SP_MAX_FRAMES, &stack);
    double middle = now_ns();
    for (long i = 0; i < rounds / 10; i++)
        backtrace(frames, 64);
    printf("frames %u\nours %f\nglibc %f\n", stack.depth, (middle - start) / (double)rounds,
           (now_ns() - middle) * 10 / (double)rounds);
}

static __attribute__((noinline)) void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        measure();
    __asm__ volatile("" ::: "memory");
}

int main(int argc, char **argv)
{
    rounds = argc > 1 ? atol(argv[1]) : 100000;
    double start = now_ns();
    if (!sp_capture_prepare())
        return 1;
    printf("prepare %f\n", (now_ns() - start) / 1000);
    descend(25);
    return 0;
}
