/* A k-way merge of sorted streams. A column is one stream if it is sorted or short. Any other is
 * cut into sorted runs in a temporary file, each a stream of its own. */
#include "profile/intervals.h"

#include "profile/heap.h"
#include "profile/nesting.h"

#include <errno.h>
#include <unistd.h>

/* Counted in intervals. */
enum { ALL_BUFFERS = 1 << 17, MIN_BUFFER = 16, MAX_BUFFER = 8192, RUN = 1 << 18, RUN_BUFFER = 256 };

typedef struct {
    gint64 start, end, thread;
} Interval;

typedef struct {
    guint column, order;
    bool spilled;
    guint64 next, limit; /* what is left of the column, or of the run in the temporary file */
    gsize at, filled, capacity;
    Interval buffer[];
} Stream;

typedef struct {
    const SpIntervals *source;
    const SpProcess *process;
    gsize capacity;     /* of a column's buffer */
    gint64 *scratch;    /* three columns of that capacity */
    GPtrArray *streams; /* owns them */
    int spill_fd;
    guint64 spilled;
    GError **error;
} Merge;

static int compare_intervals(const void *left, const void *right)
{
    const Interval *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static bool stream_before(const void *left, const void *right)
{
    const Stream *a = left, *b = right;
    int order = compare_intervals(&a->buffer[a->at], &b->buffer[b->at]);
    return order ? order < 0 : a->order < b->order;
}

static bool are_sorted(const Interval *intervals, gsize count)
{
    for (gsize i = 1; i < count; i++)
        if (compare_intervals(&intervals[i - 1], &intervals[i]) > 0)
            return false;
    return true;
}

static bool read_column(Merge *merge, guint column, guint64 first, gsize count, Interval *into)
{
    gint64 *starts = merge->scratch, *ends = starts + merge->capacity;
    gint64 *threads = ends + merge->capacity;
    for (gsize done = 0; done < count;) {
        gsize part = MIN(count - done, merge->capacity);
        memset(threads, 0, part * sizeof *threads);
        if (!merge->source->read(merge->source->user, column, first + done, part, starts, ends,
                                 threads, merge->error))
            return false;
        for (gsize i = 0; i < part; i++)
            into[done++] = (Interval){starts[i], ends[i], threads[i]};
    }
    return true;
}

static bool spill_failed(const Merge *merge, int code)
{
    return sp_fail_at(merge->error, merge->process->path, "cannot sort its calls in %s: %s",
                      g_get_tmp_dir(), g_strerror(code));
}

static bool refill(Merge *merge, Stream *stream)
{
    guint64 first = stream->next;
    stream->at = 0;
    stream->filled = MIN(stream->limit - first, stream->capacity);
    stream->next += stream->filled;
    if (!stream->spilled)
        return read_column(merge, stream->column, first, stream->filled, stream->buffer);

    const struct sp_journal_bytes file = {merge->spill_fd, merge->spilled * sizeof(Interval), NULL,
                                          0};
    int code = sp_journal_read(&file, first * sizeof(Interval), stream->buffer,
                               stream->filled * sizeof(Interval));
    return !code || spill_failed(merge, code);
}

static Stream *add_stream(Merge *merge, guint column, bool spilled, guint64 first, guint64 length)
{
    gsize capacity = MIN(length, spilled ? MIN(RUN_BUFFER, merge->capacity) : merge->capacity);
    Stream *stream = g_malloc(sizeof *stream + capacity * sizeof(Interval));
    *stream = (Stream){column, merge->streams->len, spilled, first, first + length, 0, 0, capacity};
    g_ptr_array_add(merge->streams, stream);
    return refill(merge, stream) ? stream : NULL;
}

static bool append_to_spill(Merge *merge, const Interval *run, gsize count)
{
    if (merge->spill_fd < 0) {
        g_autofree char *path = g_build_filename(g_get_tmp_dir(), "scope-profiler-XXXXXX", NULL);
        merge->spill_fd = g_mkstemp(path);
        if (merge->spill_fd < 0)
            return spill_failed(merge, errno);
        unlink(path);
    }
    const char *bytes = (const char *)run;
    for (gsize left = count * sizeof *run; left;) {
        ssize_t written = write(merge->spill_fd, bytes, left);
        if (written < 0 && errno != EINTR)
            return spill_failed(merge, errno);
        bytes += MAX(written, 0);
        left -= (gsize)MAX(written, 0);
    }
    merge->spilled += count;
    return true;
}

static bool add_sorted_runs(Merge *merge, guint column, guint64 length)
{
    g_autofree Interval *run = g_new(Interval, MIN(length, RUN));
    for (guint64 first = 0; first < length; first += RUN) {
        gsize count = MIN(length - first, RUN);
        if (!read_column(merge, column, first, count, run))
            return false;
        qsort(run, count, sizeof *run, compare_intervals);
        if (!append_to_spill(merge, run, count) ||
            !add_stream(merge, column, true, merge->spilled - count, count))
            return false;
    }
    return true;
}

static bool check_order(Merge *merge, guint column, guint64 length, bool *sorted)
{
    /* Each block follows the last interval of the one before it. */
    g_autofree Interval *block = g_new(Interval, merge->capacity + 1);
    block[0] = (Interval){G_MININT64, G_MAXINT64, G_MININT64};
    *sorted = true;
    for (guint64 first = 0; first < length && *sorted; first += merge->capacity) {
        gsize count = MIN(length - first, merge->capacity);
        if (!read_column(merge, column, first, count, block + 1))
            return false;
        *sorted = are_sorted(block, count + 1);
        block[0] = block[count];
    }
    return true;
}

static bool add_column(Merge *merge, guint column)
{
    guint64 length = merge->source->lengths[column];
    if (!length || sp_map_get(merge->process->input->regions, column) == SP_NONE)
        return true;
    bool fits = length <= merge->capacity, sorted = true;
    if (!fits && !check_order(merge, column, length, &sorted))
        return false;
    if (!sorted)
        return add_sorted_runs(merge, column, length);

    Stream *stream = add_stream(merge, column, false, 0, length);
    if (stream && fits && !are_sorted(stream->buffer, length))
        qsort(stream->buffer, length, sizeof(Interval), compare_intervals);
    return stream != NULL;
}

static bool merge_streams(Merge *merge, SpNesting *nesting)
{
    g_autoptr(GPtrArray) heap = g_ptr_array_sized_new(merge->streams->len);
    for (guint i = 0; i < merge->streams->len; i++)
        sp_heap_push(heap, merge->streams->pdata[i], stream_before);

    while (heap->len) {
        Stream *stream = heap->pdata[0];
        const Interval *call = &stream->buffer[stream->at++];
        guint32 region = sp_map_get(merge->process->input->regions, stream->column);
        if (!sp_nesting_add(nesting, region, call->thread, call->start, call->end, merge->error))
            return false;
        if (stream->at == stream->filled && stream->next == stream->limit)
            sp_heap_pop(heap, stream_before);
        else if (stream->at < stream->filled || refill(merge, stream))
            sp_heap_settle(heap, stream_before);
        else
            return false;
    }
    return true;
}

bool sp_visit_intervals(const SpProfile *profile, guint32 process, const SpIntervals *intervals,
                        const struct sp_call_visitor *visitor, GError **error)
{
    gsize share = ALL_BUFFERS / MAX(intervals->column_count, 1);
    gsize capacity = CLAMP(share, MIN_BUFFER, MAX_BUFFER);
    g_autofree gint64 *scratch = g_new(gint64, 3 * capacity);
    g_autoptr(GPtrArray) streams = g_ptr_array_new_with_free_func(g_free);
    Merge merge = {
        intervals, sp_profile_process(profile, process), capacity, scratch, streams, -1, 0, error};

    bool ok = true;
    for (guint column = 0; ok && column < intervals->column_count; column++)
        ok = add_column(&merge, column);
    if (ok) {
        SpNesting *nesting = sp_nesting_new(profile, process, visitor);
        ok = merge_streams(&merge, nesting);
        sp_nesting_finish(nesting);
    }
    if (merge.spill_fd >= 0)
        close(merge.spill_fd);
    return ok;
}

typedef struct {
    const SpProfile *profile;
    guint32 process;
    const struct sp_call_visitor *visitor;
} Request;

static bool visit_as_requested(void *user, const SpIntervals *intervals, GError **error)
{
    const Request *request = user;
    return sp_visit_intervals(request->profile, request->process, intervals, request->visitor,
                              error);
}

bool sp_visit_stored_intervals(const SpProfile *profile, guint32 process,
                               const struct sp_call_visitor *visitor, GError **error)
{
    Request request = {profile, process, visitor};
    const SpInputKind *kind = sp_profile_process(profile, process)->input->kind;
    return kind->use_intervals(profile, process, visit_as_requested, &request, error);
}
