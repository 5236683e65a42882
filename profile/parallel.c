#include "profile/parallel.h"

#include <sched.h>

/* Each worker holds buffers and open files, so their number is bounded on large machines. */
enum { MAX_WORKERS = 32 };

typedef struct {
    SpWorkFunc work;
    void *user;
    SpProgressFunc progress;
    const char *activity;
    guint count, next, done;
    GMutex lock;
} Queue;

static gpointer drain(gpointer data)
{
    Queue *queue = data;
    g_mutex_lock(&queue->lock);
    while (queue->next < queue->count) {
        guint index = queue->next++;
        g_mutex_unlock(&queue->lock);
        queue->work(queue->user, index);
        g_mutex_lock(&queue->lock);
        if (queue->progress)
            queue->progress(queue->activity, ++queue->done, queue->count);
    }
    g_mutex_unlock(&queue->lock);
    return NULL;
}

/* A batch system or mpirun may have given this process only some of the machine. */
static guint count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed)
                                                               : g_get_num_processors();
}

void sp_parallel_for(guint count, SpWorkFunc work, void *user, SpProgressFunc progress,
                     const char *activity)
{
    Queue queue = {
        .work = work, .user = user, .progress = progress, .activity = activity, .count = count};
    GThread *helpers[MAX_WORKERS] = {0};
    guint cores = count_cores(), workers = MIN(MIN(cores, count), MAX_WORKERS);
    g_mutex_init(&queue.lock);
    /* The caller works too, so a thread that cannot start only costs time. */
    for (guint i = 1; i < workers; i++)
        helpers[i] = g_thread_try_new("worker", drain, &queue, NULL);
    drain(&queue);
    for (guint i = 1; i < workers; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
    g_mutex_clear(&queue.lock);
}
