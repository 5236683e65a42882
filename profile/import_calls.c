/* Copies the inputs' columns into the merged file, one rank to a core. */
#include "format/files.h"
#include "profile/import_plan.h"
#include "profile/parallel.h"

#include <string.h>

enum { BATCH = 16384 };

typedef struct {
    guint64 done;
    gint64 last_start_ns;
} RowProgress;

typedef struct {
    const SpImportPlan *plan;
    const SpProcess *process;
    SpImportPart *part;
    guint32 first_row;
    RowProgress *rows; /* these two go by the rank's rows */
    struct sp_h5_summary *summaries;
    /* Short columns follow each other in the file, and are gathered into one write. */
    guint64 first_event;
    gsize used;
    gint64 values[SP_H5_COLUMN_COUNT][BATCH];
} Copy;

static bool store(const SpImportPlan *plan, const void *bytes, gsize size, guint64 offset,
                  GError **error)
{
    int code = sp_write_at(plan->fd, bytes, size, offset);
    return !code || sp_fail_to_write(error, plan->options->output, "", code);
}

static bool flush(Copy *copy, GError **error)
{
    const SpImportPlan *plan = copy->plan;
    for (guint column = 0; copy->used && column < SP_H5_COLUMN_COUNT; column++)
        if ((column >= SP_EXTRA_COUNT || plan->extras >> column & 1) &&
            !store(plan, copy->values[column], copy->used * sizeof(gint64),
                   plan->columns[column] + copy->first_event * sizeof(gint64), error))
            return false;
    copy->used = 0;
    return true;
}

static bool copy_extra(Copy *copy, const SpIntervals *intervals, guint column, SpExtra extra,
                       guint64 first, gsize count, struct sp_h5_summary *summary, GError **error)
{
    gint64 *values = copy->values[extra] + copy->used;
    bool present = intervals->extras >> extra & 1;
    if (present &&
        !intervals->read_extra(intervals->user, column, extra, first, count, values, error))
        return false;
    for (gsize i = 0; i < count; i++) {
        values[i] = present ? values[i] : sp_extra_default(extra);
        if (extra == SP_EXTRA_THREAD)
            values[i] = sp_import_thread_id(copy->part, values[i]);
        if (extra == SP_EXTRA_GPU && values[i] >= 0) {
            summary->gpu_count++;
            summary->gpu_total = (gint64)((guint64)summary->gpu_total + (guint64)values[i]);
        }
    }
    return true;
}

static bool copy_batch(Copy *copy, const SpIntervals *intervals, guint column, guint32 row,
                       guint64 first, gsize count, GError **error)
{
    RowProgress *progress = &copy->rows[row - copy->first_row];
    struct sp_h5_summary *summary = &copy->summaries[row - copy->first_row];
    guint64 event = g_array_index(copy->plan->rows, SpImportRow, row).offset + progress->done;
    if ((copy->used + count > BATCH || event != copy->first_event + copy->used) &&
        !flush(copy, error))
        return false;
    copy->first_event = event - copy->used;
    gint64 *starts = copy->values[SP_H5_STARTS] + copy->used;
    gint64 *ends = copy->values[SP_H5_ENDS] + copy->used;
    if (!intervals->read(intervals->user, column, first, count, starts, ends, NULL, error))
        return false;
    sp_h5_summarize(summary, progress->done, starts, ends, count);
    if (summary->minimum < 0)
        return sp_fail_at(error, copy->process->path, "damaged: a call ends before it starts");
    guint64 last = (guint64)progress->last_start_ns;
    for (gsize i = 0; i < count; i++) {
        guint64 start = (guint64)starts[i];
        ends[i] = (gint64)((guint64)ends[i] - start);
        starts[i] = (gint64)(start - last);
        last = start;
    }
    *progress = (RowProgress){progress->done + count, (gint64)last};
    for (SpExtra extra = 0; extra < SP_EXTRA_COUNT; extra++)
        if (copy->plan->extras >> extra & 1 &&
            !copy_extra(copy, intervals, column, extra, first, count, summary, error))
            return false;
    copy->used += count;
    return true;
}

static void note_piece(Copy *copy, guint32 row, guint64 count)
{
    const SpImportRow *whole = &g_array_index(copy->plan->rows, SpImportRow, row);
    const RowProgress *progress = &copy->rows[row - copy->first_row];
    SpStoredPiece piece = {sp_map_get(copy->plan->name_of_region, whole->region),
                           copy->part->stored, whole->offset + progress->done, count,
                           progress->last_start_ns};
    g_array_append_val(copy->part->pieces, piece);
}

static bool copy_process(void *user, const SpIntervals *intervals, GError **error)
{
    Copy *copy = user;
    const GArray *lengths = copy->part->lengths;
    if (intervals->column_count != lengths->len ||
        memcmp(intervals->lengths, lengths->data, lengths->len * sizeof(guint64)) != 0)
        return sp_fail_at(error, copy->process->path, "changed while it was being read");
    for (guint column = 0; column < lengths->len; column++) {
        guint32 row = sp_map_get(copy->part->rows, column);
        guint64 length = row == SP_NONE ? 0 : intervals->lengths[column];
        if (length && copy->plan->pieced)
            note_piece(copy, row, length);
        for (guint64 first = 0; first < length; first += BATCH)
            if (!copy_batch(copy, intervals, column, row, first, MIN(length - first, BATCH), error))
                return false;
    }
    return flush(copy, error);
}

typedef struct {
    const SpImportPlan *plan;
    gint64 *earliest_ns; /* for each rank */
} Job;

static void copy_rank(void *user, guint index)
{
    const Job *job = user;
    const SpImportPlan *plan = job->plan;
    const SpImportRank *rank = &g_array_index(plan->ranks, SpImportRank, index);
    guint32 count = rank[1].first_row - rank->first_row;
    g_autofree RowProgress *rows = g_new0(RowProgress, count);
    g_autofree struct sp_h5_summary *summaries = g_new0(struct sp_h5_summary, count);
    g_autofree Copy *copy = g_new(Copy, 1);
    copy->plan = plan;
    copy->first_row = rank->first_row;
    copy->rows = rows;
    copy->summaries = summaries;
    copy->first_event = copy->used = 0;
    for (guint32 i = rank->first_process; i < rank[1].first_process; i++) {
        copy->process = sp_profile_process(plan->profile, i);
        copy->part = &plan->parts[i];
        if (copy->part->rows->len && !copy->process->input->kind->use_intervals(
                                         plan->profile, i, copy_process, copy, &copy->part->error))
            return;
    }
    job->earliest_ns[index] = G_MAXINT64;
    for (guint32 row = 0; row < count; row++)
        job->earliest_ns[index] = MIN(job->earliest_ns[index], summaries[row].start_minimum);
    if (count)
        store(plan, summaries, count * sizeof *summaries,
              plan->summaries + rank->first_row * sizeof *summaries,
              &plan->parts[rank->first_process].error);
}

bool sp_import_write_calls(const SpImportPlan *plan, gint64 *earliest_ns, GError **error)
{
    guint ranks = plan->ranks->len - 1;
    g_autofree gint64 *earliest = g_new0(gint64, ranks);
    sp_parallel_for(ranks, copy_rank, &(Job){plan, earliest}, plan->options->progress,
                    "copying calls");
    *earliest_ns = G_MAXINT64;
    for (guint i = 0; i < ranks; i++)
        *earliest_ns = MIN(*earliest_ns, earliest[i]);
    return sp_import_parts_succeeded(plan, error);
}
