#include "sampler/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define SP_YIELDS_BEFORE_SLEEP 64
#define SP_DESCRIPTORS_ASIDE_FROM 768

/* On Linux sigprocmask is per thread too, and before glibc 2.32 it needs no libpthread. */
#ifdef __linux__
#define SP_SET_THREAD_MASK sigprocmask
#else
#define SP_SET_THREAD_MASK pthread_sigmask
#endif

enum sp_lock_state { SP_LOCK_FREE, SP_LOCK_HELD, SP_LOCK_FORKING };

SP_INTERNAL void sp_deferrable_signals(sigset_t *set)
{
    const int raised[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

    sigfillset(set);
    for (size_t i = 0; i < SP_COUNT_OF(raised); i++)
        sigdelset(set, raised[i]);
}

SP_INTERNAL void sp_guard_enter(struct sp_guard *guard)
{
    sigset_t deferred;

    guard->saved_errno = errno;
    sp_deferrable_signals(&deferred);
    SP_SET_THREAD_MASK(SIG_BLOCK, &deferred, &guard->program_mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
}

SP_INTERNAL void sp_guard_leave(const struct sp_guard *guard)
{
    int ignored;

    pthread_setcancelstate(guard->cancel_state, &ignored);
    SP_SET_THREAD_MASK(SIG_SETMASK, &guard->program_mask, NULL);
    errno = guard->saved_errno;
}

SP_INTERNAL void sp_back_off(unsigned attempt)
{
    const struct timespec pause = {0, 50 * SP_MICROSECOND};

    if (attempt < SP_YIELDS_BEFORE_SLEEP)
        sched_yield();
    else
        nanosleep(&pause, NULL);
}

SP_INTERNAL bool sp_lock_try(struct sp_lock *lock)
{
    uint32_t expected = SP_LOCK_FREE;
    /* Acquire: pairs with the release in sp_lock_release. */
    return __atomic_compare_exchange_n(&lock->state, &expected, SP_LOCK_HELD, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

SP_INTERNAL void sp_lock_take(struct sp_lock *lock)
{
    for (unsigned attempt = 0; !sp_lock_try(lock); attempt++)
        sp_back_off(attempt);
}

SP_INTERNAL bool sp_lock_take_in_handler(struct sp_lock *lock)
{
    for (unsigned attempt = 0; !sp_lock_try(lock); attempt++) {
        if (SP_PEEK(lock->state) == SP_LOCK_FORKING)
            return false;
        sp_back_off(attempt);
    }
    return true;
}

SP_INTERNAL void sp_lock_take_for_fork(struct sp_lock *lock)
{
    sp_lock_take(lock);
    SP_POKE(lock->state, SP_LOCK_FORKING);
}

SP_INTERNAL void sp_lock_release(struct sp_lock *lock)
{
    /* Release: pairs with the acquire in sp_lock_try. */
    __atomic_store_n(&lock->state, SP_LOCK_FREE, __ATOMIC_RELEASE);
}

SP_INTERNAL uint64_t sp_descriptor_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? (uint64_t)limit.rlim_cur : 0;
}

SP_INTERNAL int sp_move_descriptor_aside(int fd)
{
    uint64_t from = SP_MIN(sp_descriptor_limit() / 4 * 3, (uint64_t)SP_DESCRIPTORS_ASIDE_FROM);
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)from);

    if (moved < 0)
        return fd;
    close(fd);
    return moved;
}
