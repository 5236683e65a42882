/* Prints the bytes of stack that the costliest capture took: a first one, in a new library. */
#include "driver.h"

#include <dlfcn.h>

#define PAINT 0xa5

static unsigned char alternate[1 << 16];
static volatile size_t most;

static NOINLINE void measure(int number, siginfo_t *info, void *context)
{
    volatile unsigned char *top = __builtin_frame_address(0), *at = alternate;
    (void)number;
    (void)info;
    for (; at < top - 256; at++)
        *at = PAINT;
    sp_capture_stack(context, workspace, SP_MAX_FRAMES, &stack);
    for (at = alternate; *at == PAINT;)
        at++;
    most = SP_MAX(most, (size_t)(top - at));
    samples = samples + 1;
    if (samples < wanted)
        arm_timer();
}

int main(int argc, char **argv)
{
    stack_t place = {.ss_sp = alternate, .ss_size = sizeof alternate};
    struct sigaction action = {.sa_sigaction = measure, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    REQUIRE(argc == 2);
    prepare_driver();
    sigaltstack(&place, NULL);
    sigaction(SIGALRM, &action, NULL);
    void *spin = dlsym(dlopen(argv[1], RTLD_NOW), "spin");
    start_samples(50, NULL);
    ((void (*)(const volatile long *, const volatile long *))spin)(&samples, &wanted);
    printf("%zu\n", most);
    return 0;
}
