/* Reads runs on every core and merges them in their order, so the result does not depend on
 * timing. Only a few runs are read ahead of the merge, which bounds memory and open files. */
#include "profile/discover.h"
#include "profile/review.h"

typedef struct {
    const SpRun *run;
    SpProfile *part;
    GError *error; /* of the first file that could not be read, or of a named one */
    bool fatal, done;
} Job;

typedef struct {
    SpLoadOptions options;
    GMutex lock;
    GCond job_done;
} Pool;

/* Reads the fullest of the files that are not in the set `bad`. Returns the one that failed. */
static const SpRunFile *read_files(SpProfile *part, const SpRun *run, guint bad,
                                   const SpLoadOptions *options, GError **error)
{
    bool held[SP_HOLDS_KINDS] = {false};
    for (guint i = 0; i < run->files->len && !held[SP_HOLDS_ALL]; i++) {
        const SpRunFile *file = &g_array_index(run->files, SpRunFile, i);
        if (bad >> i & 1 || held[file->reader->holds])
            continue;
        if (!file->reader->read(part, file->path, options, error))
            return file;
        held[file->reader->holds] = true;
    }
    return NULL;
}

/* A reader that fails leaves half its work behind, so the run is read anew without that file. */
static void read_run(Job *job, const SpLoadOptions *options)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    for (guint bad = 0; !job->part && !job->fatal;) {
        g_autoptr(SpProfile) part = sp_profile_new();
        g_autoptr(GError) error = NULL;
        const SpRunFile *failed = read_files(part, job->run, bad, options, &error);
        if (!failed) {
            for (guint i = 0; i < causes->len; i++)
                sp_profile_warn(part, "%s; the file is left out", (char *)causes->pdata[i]);
            job->part = g_steal_pointer(&part);
            continue;
        }
        bad |= 1u << (failed - &g_array_index(job->run->files, SpRunFile, 0));
        g_ptr_array_add(causes, g_strdup(error->message));
        job->fatal = failed->named;
        if (job->fatal || !job->error) {
            g_clear_error(&job->error);
            job->error = g_steal_pointer(&error);
        }
    }
}

static void work(gpointer job, gpointer user)
{
    Pool *pool = user;
    read_run(job, &pool->options);
    g_mutex_lock(&pool->lock);
    ((Job *)job)->done = true;
    g_cond_signal(&pool->job_done);
    g_mutex_unlock(&pool->lock);
}

static void wait_for(Pool *pool, const Job *job)
{
    g_mutex_lock(&pool->lock);
    while (!job->done)
        g_cond_wait(&pool->job_done, &pool->lock);
    g_mutex_unlock(&pool->lock);
}

/* Stops at the first fatal job. */
static void merge_jobs(SpProfile *into, Job *jobs, guint count, const SpLoadOptions *options)
{
    enum { MAX_THREADS = 64 };
    guint threads = MIN(g_get_num_processors(), MAX_THREADS);
    Pool pool = {.options = *options};
    pool.options.progress = NULL;
    g_mutex_init(&pool.lock);
    g_cond_init(&pool.job_done);
    GThreadPool *workers = g_thread_pool_new(work, &pool, (gint)threads, FALSE, NULL);

    for (guint merged = 0, started = 0; merged < count; merged++) {
        for (; started < count && started < merged + 2 * threads + 2; started++)
            g_thread_pool_push(workers, &jobs[started], NULL);
        wait_for(&pool, &jobs[merged]);
        if (jobs[merged].fatal)
            break;
        sp_profile_merge(into, g_steal_pointer(&jobs[merged].part));
        if (options->progress)
            options->progress("reading", merged + 1, count);
    }
    g_thread_pool_free(workers, TRUE, TRUE);
    g_cond_clear(&pool.job_done);
    g_mutex_clear(&pool.lock);
}

static bool check_outcome(const SpProfile *profile, const Job *jobs, guint count, const char *path,
                          GError **error)
{
    const GError *cause = NULL;
    for (guint i = 0; i < count && !cause; i++)
        cause = jobs[i].fatal ? jobs[i].error : NULL;
    if (!cause && profile && profile->processes->len)
        return true;
    for (guint i = 0; i < count && !cause; i++)
        cause = jobs[i].error;
    if (!cause)
        return sp_fail_at(error, path, "holds none of the ranks asked for");
    g_propagate_error(error, g_error_copy(cause));
    return false;
}

SpProfile *sp_profile_load(const char *const *paths, const SpLoadOptions *options, GError **error)
{
    const SpLoadOptions defaults = {0};
    options = options ? options : &defaults;
    g_autoptr(GPtrArray) runs = sp_discover_runs(paths, error);
    if (!runs)
        return NULL;
    g_autofree Job *jobs = g_new0(Job, runs->len);
    for (guint i = 0; i < runs->len; i++)
        jobs[i].run = runs->pdata[i];

    g_autoptr(SpProfile) profile = NULL;
    if (runs->len == 1) {
        read_run(jobs, options);
        profile = g_steal_pointer(&jobs->part);
    } else {
        profile = sp_profile_new();
        merge_jobs(profile, jobs, runs->len, options);
    }
    bool ok = check_outcome(profile, jobs, runs->len, paths[0], error);
    for (guint i = 0; i < runs->len; i++) {
        sp_profile_free(jobs[i].part);
        g_clear_error(&jobs[i].error);
    }
    if (!ok)
        return NULL;
    sp_profile_sort_processes(profile);
    sp_profile_review(profile, paths[0], options);
    return g_steal_pointer(&profile);
}
