/* What the programs that try the runtime's safety share. */
#ifndef SP_TESTS_HOST_H
#define SP_TESTS_HOST_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "scope_profiler.h"
#include "truth.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_SEQ_CST)

static inline long setting(const char *name, long otherwise)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

static inline void begin_run(void)
{
    CHECK(sp_init("run", 0) == 0);
}

static inline void end_run(void)
{
    CHECK(sp_finalize() == 0);
}

static inline void make_calls(const char *name, long count)
{
    int region = sp_region(name);

    while (count--) {
        sp_begin(region);
        sp_end(region);
    }
}

static inline void work_in(const char *name, double seconds)
{
    int region = sp_region(name);

    sp_begin(region);
    BURN(seconds);
    sp_end(region);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void run_threads(int count, void *(*body)(void *))
{
    pthread_t threads[16];

    for (int i = 0; i < count; i++)
        threads[i] = start_thread(body, NULL);
    for (int i = 0; i < count; i++)
        join(threads[i]);
}

static inline void await_success(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

static inline void mask_all_signals(int how)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(how, &all, NULL);
}

static inline int count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    int count = 0;

    CHECK(listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

/* Waits briefly in each way that a signal could cut short. */
static inline void block_in_every_way(void)
{
    struct timespec brief = {0, 100000}, deadline;
    struct timeval briefly = {0, 100};
    sem_t never;

    CHECK(nanosleep(&brief, NULL) == 0);
    SPIN(50000);
    CHECK(poll(NULL, 0, 1) == 0);
    SPIN(50000);
    CHECK(select(0, NULL, NULL, NULL, &briefly) == 0);
    SPIN(50000);
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec = deadline.tv_nsec < 999000000 ? deadline.tv_nsec + 200000 : 999999999;
    CHECK(sem_timedwait(&never, &deadline) == -1 && errno == ETIMEDOUT);
    sem_destroy(&never);
}

/* A signal that arrives during a long read of /dev/zero makes it short. */
static inline void read_at_length(void)
{
    const size_t size = 1 << 20;
    char *buffer = (char *)malloc(size);
    int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);

    CHECK(read(fd, buffer, size) == (ssize_t)size);
    close(fd);
    free(buffer);
}

#endif
