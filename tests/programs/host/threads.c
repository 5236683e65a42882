/* Programs whose threads wait, come and go, block signals, or run on odd stacks. */
#include "host.h"

#include <limits.h>
#include <stdbool.h>
#include <ucontext.h>

static int stop;

static void *block_between_bursts(void *unused)
{
    for (int round = 0; round < 60; round++) {
        errno = EDOM;
        work_in("burst", 0.0005);
        make_calls("step", 2000);
        CHECK(*(volatile int *)&errno == EDOM);
        block_in_every_way();
        read_at_length();
    }
    return unused;
}

static void blocks(void)
{
    begin_run();
    pthread_t other = start_thread(block_between_bursts, NULL);
    block_between_bursts(NULL);
    join(other);
    end_run();
}

static void *live_briefly(void *unused)
{
    static int started;

    if (__atomic_fetch_add(&started, 1, __ATOMIC_RELAXED) % 2)
        make_calls("brief", 1);
    SPIN(20000);
    return unused;
}

static long mapped_kib(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    long pages = 0;

    CHECK(file && fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages * (getpagesize() / 1024);
}

static void churns(void)
{
    long before = 0;

    begin_run();
    for (long wave = 0; wave < setting("THREADS", 200) / 4; wave++) {
        run_threads(4, live_briefly);
        before = wave == 10 ? mapped_kib() : before;
    }
    printf("growth %ld\n", mapped_kib() - before);
    printf("descriptors %d\n", count_entries("/proc/self/fd"));
    printf("seconds %f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
    end_run();
}

static void *work_masked(void *unused)
{
    sigset_t mask;

    work_in("masked", 0.001 * (double)setting("MASKED_MS", 100));
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    CHECK(sigismember(&mask, SIGPROF));
    STORE(stop, 1);
    return unused;
}

static pthread_t start_masked_thread(void)
{
    mask_all_signals(SIG_BLOCK);
    pthread_t thread = start_thread(work_masked, NULL);
    mask_all_signals(SIG_UNBLOCK);
    return thread;
}

static void workers_block_signals(void)
{
    begin_run();
    pthread_t first = start_masked_thread(), second = start_masked_thread();
    work_in("open", 0.1);
    join(first);
    join(second);
    end_run();
}

static bool sleep_soundly(const char *how)
{
    struct timespec time = {0, 20000000};
    struct timeval same = {0, 20000};
    double until = seconds_on(CLOCK_MONOTONIC) + 0.02;
    int result = strcmp(how, "poll") == 0     ? poll(NULL, 0, 20)
                 : strcmp(how, "select") == 0 ? select(0, NULL, NULL, NULL, &same)
                                              : nanosleep(&time, NULL);

    return result == 0 && seconds_on(CLOCK_MONOTONIC) >= until;
}

/* Each worker is a new chance for the heartbeat to hit the sleeper. */
static void sleeps_beside_masked_workers(void)
{
    int interruptions = 0;

    begin_run();
    for (int round = 0; round < 4; round++) {
        STORE(stop, 0);
        pthread_t worker = start_masked_thread();
        while (!LOAD(stop))
            interruptions += !sleep_soundly(getenv("HOW"));
        join(worker);
        work_in("open", 0.03);
        CHECK(sp_stop_sampling() == 0 && sp_start_sampling(1000) == 0);
    }
    printf("interruptions %d\n", interruptions);
    end_run();
}

static void *flit(void *unused)
{
    SPIN(1500000);
    return unused;
}

/* Its own share of the CPU time falls from nearly all to a quarter. */
static void *start_brief_threads(void *unused)
{
    sp_begin(sp_region("starter"));
    for (unsigned long round = 0; round < 400; round++) {
        join(start_thread(flit, NULL));
        SPIN(round < 40 ? 15000000 : 500000);
    }
    sp_end(sp_region("starter"));
    STORE(stop, 1);
    return unused;
}

static void sleeps_beside_brief_threads(void)
{
    int interruptions = 0;

    begin_run();
    pthread_t starter = start_thread(start_brief_threads, NULL);
    while (!LOAD(stop))
        interruptions += !sleep_soundly("select");
    join(starter);
    printf("interruptions %d\n", interruptions);
    end_run();
}

static void take_note(int signal)
{
    (void)signal;
}

static int awake;

static void *work_masked_then_wake(void *sleeper)
{
    work_masked(NULL);
    /* Again and again, since the sleeper may be late. */
    for (; !LOAD(awake); usleep(100000))
        pthread_kill(*(pthread_t *)sleeper, SIGUSR1);
    return NULL;
}

static void is_woken_by_its_own_signal(void)
{
    pthread_t self = pthread_self();
    struct timespec time = {100, 0};

    signal(SIGUSR1, take_note);
    begin_run();
    mask_all_signals(SIG_BLOCK);
    pthread_t worker = start_thread(work_masked_then_wake, &self);
    mask_all_signals(SIG_UNBLOCK);
    CHECK(nanosleep(&time, &time) == -1 && errno == EINTR && LOAD(stop) && time.tv_sec < 100);
    STORE(awake, 1);
    join(worker);
    end_run();
}

static void reads_its_cpu_clock(void)
{
    int advances = 0;

    begin_run();
    work_in("work", 0.01);
    for (int round = 0; round < 100; round++) {
        clock_t before = clock();
        SPIN(20000);
        advances += clock() > before;
    }
    printf("advances %d\n", advances);
    end_run();
}

static void *make_calls_until_stopped(void *unused)
{
    while (!LOAD(stop)) {
        sp_scope scope = sp_profiler_scope_begin(sp_default_profiler(), sp_region("outer"));
        make_calls("inner", 50);
        SPIN(5000);
        sp_scope_end(&scope);
        sp_num_calls(0);
    }
    return unused;
}

static void beside_busy_threads(void (*act)(int round))
{
    begin_run();
    pthread_t first = start_thread(make_calls_until_stopped, NULL);
    pthread_t second = start_thread(make_calls_until_stopped, NULL);
    for (int round = 0; round < 12; round++) {
        BURN(0.002);
        act(round);
    }
    end_run();
    BURN(0.01);
    STORE(stop, 1);
    join(first);
    join(second);
}

static void switch_sampling(int round)
{
    CHECK((round % 3 ? sp_start_sampling(5000 + round) : sp_stop_sampling()) == 0);
    CHECK(round % 4 || sp_profiler_flush(sp_default_profiler()) == 0);
}

static void switches(void)
{
    beside_busy_threads(switch_sampling);
}

static void start_anew(int round)
{
    if (round % 2)
        end_run();
    begin_run();
}

static void cycles(void)
{
    beside_busy_threads(start_anew);
}

static void *fill_rings(void *unused)
{
    for (int round = 0; round < 10; round++) {
        make_calls("step", 10000);
        work_in("work", 0.005);
        CHECK(round % 4 || sp_profiler_flush(sp_default_profiler()) == 0);
    }
    return unused;
}

static void rings(void)
{
    begin_run();
    run_threads(3, fill_rings);
    end_run();
}

static sem_t running;

static void *await_cancellation(void *asynchronous)
{
    work_in("victim", 0.005);
    if (asynchronous)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&running);
    while (asynchronous)
        SPIN(1000);
    for (;;) {
        make_calls("step", 20000);
        poll(NULL, 0, 0);
    }
    return NULL;
}

static void *cancel_itself(void *unused)
{
    pthread_cancel(pthread_self());
    make_calls("pending", 50000);
    work_in("pending", 0.01);
    CHECK(sp_profiler_flush(sp_default_profiler()) == 0);
    STORE(stop, 1);
    pthread_testcancel();
    return unused;
}

static void cancels(void)
{
    sem_init(&running, 0, 0);
    begin_run();
    CHECK(join(start_thread(cancel_itself, NULL)) == PTHREAD_CANCELED && LOAD(stop));
    for (int round = 0; round < 30; round++) {
        pthread_t thread = start_thread(await_cancellation, round % 5 ? &running : NULL);
        sem_wait(&running);
        usleep(100);
        pthread_cancel(thread);
        CHECK(join(thread) == PTHREAD_CANCELED);
    }
    end_run();
}

static void work_hard(const char *name)
{
    make_calls(name, 50000);
    work_in(name, 0.05);
}

static void *use_whole_api(void *unused)
{
    begin_run();
    work_hard("small");
    sp_end(sp_region("never begun"));
    end_run();
    return unused;
}

static void smallest_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, use_whole_api, NULL) == 0);
    join(thread);
}

static stack_t guarded_stack(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *base = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(mprotect(base + page, size, PROT_READ | PROT_WRITE) == 0);
    return (stack_t){.ss_sp = base + page, .ss_size = size};
}

static void work_in_handler(int signal)
{
    (void)signal;
    work_hard("handler");
}

static void work_in_fiber(void)
{
    work_hard("fiber");
}

static void other_stacks(void)
{
    struct sigaction action = {.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK};
    stack_t alternate = guarded_stack((size_t)SIGSTKSZ + 8192);
    ucontext_t home, fiber;

    begin_run();
    CHECK(sigaltstack(&alternate, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
    getcontext(&fiber);
    fiber.uc_stack = guarded_stack(PTHREAD_STACK_MIN);
    fiber.uc_link = &home;
    makecontext(&fiber, work_in_fiber, 0);
    swapcontext(&home, &fiber);
    munmap(fiber.uc_stack.ss_sp, fiber.uc_stack.ss_size);
    work_hard("after");
    end_run();
}

static void generated_code(void)
{
#ifdef __x86_64__
    const uint8_t count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
    const uint32_t count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    begin_run();
    sp_begin(sp_region("generated"));
    for (double until = thread_seconds() + 0.08; thread_seconds() < until;)
        ((void (*)(long))(uintptr_t)code)(1000000);
    sp_end(sp_region("generated"));
    end_run();
}

__attribute__((noinline)) static void descend(int region, int levels)
{
    sp_begin(region);
    if (levels > 1)
        descend(region, levels - 1);
    else
        BURN(0.05);
    sp_end(region);
}

static void recurses(void)
{
    begin_run();
    descend(sp_region("deep"), 10000);
    work_in("after", 0.05);
    end_run();
}

SCENARIOS(SCENARIO(blocks), SCENARIO(churns), SCENARIO(workers_block_signals),
          SCENARIO(sleeps_beside_masked_workers), SCENARIO(is_woken_by_its_own_signal),
          SCENARIO(sleeps_beside_brief_threads), SCENARIO(reads_its_cpu_clock), SCENARIO(switches),
          SCENARIO(cycles), SCENARIO(rings), SCENARIO(cancels), SCENARIO(smallest_stack),
          SCENARIO(other_stacks), SCENARIO(generated_code), SCENARIO(recurses))
