/* Does what the last letter on its stdin says, and echoes each letter once it has. It starts
 * asleep, before any call. It rests most of the time, to spare the machine. */
#define _GNU_SOURCE
#include "scope_profiler.h"
#include "truth.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { REST_MS = 20 };
static const double BURST = 0.004;

static sp_profiler *other;

static __attribute__((noinline)) void first_kernel(void)
{
    BURN(BURST); /* FIRST */
}

static __attribute__((noinline)) void second_kernel(void)
{
    BURN(BURST * 1.01); /* SECOND */
}

static void *help(void *unused)
{
    pthread_setname_np(pthread_self(), "helper");
    for (int region = sp_region("aside");; poll(NULL, 0, REST_MS)) {
        sp_begin(region);
        BURN(BURST / 2); /* HELPER */
        sp_end(region);
    }
    return unused;
}

static void in_region(sp_profiler *profiler, const char *name, void (*work)(void))
{
    int region = sp_profiler_region(profiler, name);
    errno = EDOM;
    sp_profiler_begin(profiler, region);
    CHECK(errno == EDOM);
    work();
    sp_profiler_end(profiler, region);
    CHECK(sp_profiler_last_error(profiler) == SP_OK);
}

static void nothing(void)
{
}

static void use_hostile_names(void)
{
    static char endless[5000];
    memset(endless, 'w', sizeof endless - 1);
    in_region(sp_default_profiler(), "\033[2J\033]0;title\a%s%n\nrow\xff", first_kernel);
    in_region(sp_default_profiler(), endless, second_kernel);
    in_region(sp_default_profiler(), "計算\r\t\xc2\x9b", nothing);
}

static void on_signal(int signal)
{
    (void)signal;
}

/* Returns whether it was something to do once, which leaves the mode as it is. */
static int do_once(char letter)
{
    pthread_t thread;

    if (letter == 'o')
        sp_begin(sp_region("outer"));
    else if (letter == 'O')
        sp_begin(sp_region("\033[31mopen\n"));
    else if (letter == 'h')
        signal(SIGPROF, on_signal);
    else if (letter == 't')
        CHECK(pthread_create(&thread, NULL, help, NULL) == 0);
    else if (letter == 'c')
        other = sp_create("other", 7);
    else if (letter == 'r')
        CHECK(sp_finalize() == 0 && sp_init("again", 4) == 0);
    else
        return 0;
    return 1;
}

static void step(char mode)
{
    if (mode == '1' || mode == '2') {
        in_region(sp_default_profiler(), "work", mode == '1' ? first_kernel : second_kernel);
    } else if (mode == 'l') {
        first_kernel();
    } else if (mode == 'e') {
        in_region(other, "elsewhere", second_kernel);
    } else if (mode == 'x') {
        use_hostile_names();
    }
    for (int i = 0; (mode == 'f' || mode == '1') && i < 10; i++)
        in_region(sp_default_profiler(), "brief", nothing);
}

int main(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char mode = 's', letter;

    CHECK(sp_init("steered", 3) == 0);
    for (;; step(mode)) {
        if (poll(&input, 1, mode == 's' ? -1 : REST_MS) <= 0)
            continue;
        if (read(STDIN_FILENO, &letter, 1) != 1)
            return sp_finalize() || (other && sp_profiler_finalize(other));
        if (!do_once(letter))
            mode = letter;
        step(mode);
        CHECK(write(STDOUT_FILENO, &letter, 1) == 1);
    }
}
