/* Contexts with the program's own memory, clock and printing. */
#include "scope_profiler_embed.h"
#include "truth.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    uint64_t now, readings;
    long allocations, live, fail_at, mappings;
} own;

void *__real_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset);

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    own.mappings++;
    return __real_mmap(at, size, protection, flags, fd, offset);
}

static void *allocate(void *user, size_t size)
{
    CHECK(user == &own);
    if (++own.allocations == own.fail_at)
        return NULL;
    own.live++;
    return memset(malloc(size), 0xa5, size);
}

static void release(void *user, void *memory)
{
    CHECK(user == &own && memory);
    own.live--;
    free(memory);
}

static uint64_t ticks(void *user)
{
    CHECK(user == &own);
    own.readings++;
    return own.now;
}

static void print(void *user, const char *line)
{
    printf("%s%s\n", user == &own ? "" : "?", line);
}

static void print_brief(void *user, const char *line)
{
    printf("%sbrief: %s\n", user == &own ? "" : "?", line);
}

static sp_options own_options(void)
{
    sp_options options = sp_default_options();

    options.prefix = "run";
    options.mean_window_log2 = 2;
    options.user = &own;
    options.allocate = allocate;
    options.release = release;
    options.ticks = ticks;
    options.ticks_per_second = 1000000;
    options.print = print;
    options.print_brief = print_brief;
    own.now = 5000000;
    return options;
}

static void call(sp_profiler *profiler, const char *name, uint64_t duration)
{
    int region = sp_profiler_region(profiler, name);

    sp_profiler_begin(profiler, region);
    own.now += duration;
    sp_profiler_end(profiler, region);
    own.now++;
}

static void load(sp_profiler *profiler)
{
    SP_PROFILE_ONCE_CTX(profiler, "load\n100%s");
    own.now += 1500000;
}

static void exact(void)
{
    sp_options options = own_options();
    sp_profiler *profiler = sp_create_with(&options);

    load(profiler);
    for (uint64_t i = 1; i <= 10; i++)
        call(profiler, "frame", 1000 * i);
    sp_profiler_region(profiler, "never called");
    sp_profiler_print_summary(profiler);
    CHECK(sp_profiler_start_sampling(profiler, 1000) == SP_ERR_UNSUPPORTED);
    CHECK(sp_profiler_finalize(profiler) == 0 && own.readings == 1 + 2 * 11);
    sp_destroy(profiler);
    CHECK(own.allocations > 0 && own.live == 0 && own.mappings == 0);
}

static void many_calls(void)
{
    sp_options options = own_options();
    sp_profiler *profiler = sp_create_with(&options);

    for (int i = 0; i < 100000; i++)
        call(profiler, i % 2 ? "odd" : "even", 30);
    CHECK(sp_profiler_flush(profiler) == 0 && sp_profiler_finalize(profiler) == 0);
    sp_destroy(profiler);
    CHECK(own.live == 0 && own.mappings == 0);
}

static void failing_allocator(void)
{
    for (own.fail_at = 1; own.allocations >= own.fail_at - 1; own.fail_at++) {
        sp_options options = own_options();
        own.allocations = 0;
        sp_profiler *profiler = sp_create_with(&options);
        call(profiler, "call", 1);
        sp_profiler_finalize(profiler);
        sp_destroy(profiler);
        CHECK(own.live == 0 && own.mappings == 0);
    }
    printf("swept %ld\n", own.fail_at);
}

static void for_ever(void)
{
    sp_options options = own_options();
    options.statistics_only = 1;
    CHECK(sp_init_with(&options) == 0);
    sp_profiler *profiler = sp_default_profiler();

    call(profiler, "frame", 7);
    long allocations = own.allocations;
    for (int i = 0; i < 1000000; i++)
        call(profiler, "frame", 7);
    CHECK(sp_num_calls(0) == 1000001 && own.allocations == allocations);
    CHECK(sp_profiler_reset(profiler) == SP_OK);
    call(profiler, "frame", 3);
    sp_print_summary();
    CHECK(!sp_output_path() && sp_profiler_flush(profiler) == 0 && sp_finalize() == 0);
}

static void forked(void)
{
    sp_options options = own_options();
    options.statistics_only = 1;
    sp_profiler *profiler = sp_create_with(&options);
    int status = 0;

    call(profiler, "frame", 900);
    if (fork() == 0) {
        call(profiler, "frame", 3);
        sp_profiler_print_summary(profiler);
    } else {
        CHECK(wait(&status) > 0 && status == 0);
    }
}

static void *work(void *unused)
{
    SP_PROFILE_ONCE("work");
    BURN(0.02);
    return unused;
}

static void ordinary(void)
{
    pthread_t thread;

    work(NULL);
    sp_print_summary();
    sp_init("run", 0);
    work(NULL);
    work(NULL);
    sp_print_summary();
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    sp_print_summary();
    CHECK(sp_finalize() == 0);
}

static void nonsense(void)
{
    sp_options options[4] = {own_options(), own_options(), own_options(), own_options()};

    options[0].size = 0;
    options[1].release = NULL;
    options[2].ticks_per_second = 0;
    options[3].mean_window_log2 = 17;
    for (int i = 0; i < 4; i++)
        CHECK(!sp_create_with(&options[i]));
}

SCENARIOS(SCENARIO(exact), SCENARIO(many_calls), SCENARIO(failing_allocator), SCENARIO(for_ever),
          SCENARIO(forked), SCENARIO(ordinary), SCENARIO(nonsense))
