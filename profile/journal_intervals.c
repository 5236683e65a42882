/* A journal's finished calls as columns. They pass through a temporary file, once they are read. */
#include "format/columns.h"
#include "format/files.h"
#include "profile/intervals.h"
#include "profile/journal_input.h"

#include <glib/gstdio.h>
#include <unistd.h>

typedef struct {
    const char *path;
    struct sp_column_plan plan;
    guint64 *firsts; /* for each region, the calls before it */
    int fd;
} Spool;

static guint64 offset_of(const Spool *spool, guint32 region, enum sp_column column, guint64 call)
{
    return (column * spool->plan.calls + spool->firsts[region] + call) * sizeof(gint64);
}

static int store(void *user, uint32_t region, enum sp_column column, uint64_t first,
                 const int64_t *values, size_t count)
{
    const Spool *spool = user;
    return sp_write_at(spool->fd, values, count * sizeof *values,
                       offset_of(spool, region, column, first));
}

static bool fetch(Spool *spool, guint region, enum sp_column column, guint64 first, gsize count,
                  gint64 *into, GError **error)
{
    int code = 0;
    if (spool->fd < 0) {
        g_autofree char *name = NULL;
        const struct sp_column_sink sink = {store, spool, spool->plan.threaded};
        spool->fd = g_file_open_tmp("scope-profiler-XXXXXX", &name, error);
        if (spool->fd < 0)
            return false;
        g_unlink(name);
        code = sp_fill_columns(&spool->plan, &sink);
    }
    const struct sp_journal_bytes file = {spool->fd, G_MAXINT64, NULL, 0};
    if (!code)
        code = sp_journal_read(&file, offset_of(spool, region, column, first), into,
                               count * sizeof *into);
    if (!code)
        return true;
    g_autofree char *what = g_strconcat("cannot regroup its calls in ", g_get_tmp_dir(), NULL);
    return sp_fail_to_write(error, spool->path, what, code);
}

static bool read_threads(void *user, guint region, G_GNUC_UNUSED SpExtra extra, guint64 first,
                         gsize count, gint64 *into, GError **error)
{
    return fetch(user, region, SP_COLUMN_THREAD, first, count, into, error);
}

static bool read_calls(void *user, guint region, guint64 first, gsize count, gint64 *starts,
                       gint64 *ends, gint64 *threads, GError **error)
{
    Spool *spool = user;
    return fetch(spool, region, SP_COLUMN_START, first, count, starts, error) &&
           fetch(spool, region, SP_COLUMN_END, first, count, ends, error) &&
           (!threads || !spool->plan.threaded ||
            fetch(spool, region, SP_COLUMN_THREAD, first, count, threads, error));
}

bool sp_journal_use_intervals(const SpProfile *profile, guint32 index, SpIntervalsFunc use,
                              void *user, GError **error)
{
    const SpProcess *process = sp_profile_process(profile, index);
    struct sp_journal_bytes bytes;
    if (!sp_journal_reopen(process, &bytes, error))
        return false;
    g_auto(SpCatalog) catalog = {0};
    Spool spool = {.path = process->path, .fd = -1};
    int code = sp_catalog_load(&catalog, &bytes);
    code = code ? code : sp_column_plan_init(&spool.plan, &bytes, &catalog);
    /* The calls of a single thread need their ids too, unless it is thread 0. */
    spool.plan.threaded |= catalog.threads.count > 1;
    guint count = (guint)spool.plan.regions.count;
    g_autofree guint64 *lengths = g_new(guint64, count), *firsts = g_new0(guint64, count + 1);
    for (guint region = 0; region < count; region++) {
        lengths[region] = SP_ARRAY_AT(&spool.plan.regions, struct sp_region_summary, region)->calls;
        firsts[region + 1] = firsts[region] + lengths[region];
    }
    spool.firsts = firsts;
    const SpIntervals intervals = {
        count,       lengths, read_calls, &spool, spool.plan.threaded ? 1u << SP_EXTRA_THREAD : 0,
        read_threads};
    bool ok = sp_journal_succeeded(code, process->path, error) && use(user, &intervals, error);
    if (spool.fd >= 0)
        close(spool.fd);
    sp_column_plan_clear(&spool.plan);
    close(bytes.fd);
    return ok;
}
