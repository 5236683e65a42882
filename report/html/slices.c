#include "analysis/units.h"
#include "profile/sampled_event.h"
#include "profile/team.h"
#include "profile/visit.h"
#include "report/html/sections.h"

#include <math.h>

enum { MAX_SLICES = 1024, MAX_CELLS = 60000, BATCH = 4096 };

/* In integers, so that the order of the samples does not show. */
typedef struct {
    guint64 count, ns;
    SpSquares squares;
} Cell;

typedef struct {
    const SpHtmlReport *report;
    const guint32 *in_region, *in_all; /* by spot */
    bool of_event;
    Cell **rows; /* by entry, then by slice; NULL until it is sampled */
    gsize row_count, slice_count;
    gint64 slice_ns;
    GMutex lock; /* for the rows */
} Slicer;

/* Samples of one process, on their way to the rows. */
typedef struct {
    Slicer *slicer;
    guint32 process, count;
    struct {
        guint32 spot, slice;
        guint64 ns;
    } samples[BATCH];
} Batch;

/* One, two or five times a power of ten, so that ranges have round ends. */
static gint64 round_width(gint64 span_ns)
{
    gint64 least = span_ns / MAX_SLICES + 1, power = 1;
    while (5 * power < least)
        power *= 10;
    return power >= least ? power : 2 * power >= least ? 2 * power : 5 * power;
}

static Cell sum_of(Cell a, Cell b)
{
    return (Cell){a.count + b.count, a.ns + b.ns, a.squares + b.squares};
}

static void add_to_cell(Slicer *slicer, gsize entry, gsize slice, Cell cell)
{
    if (!slicer->rows[entry])
        slicer->rows[entry] = g_new0(Cell, slicer->slice_count + 1);
    slicer->rows[entry][slice] = sum_of(slicer->rows[entry][slice], cell);
}

static void flush(Batch *batch)
{
    Slicer *slicer = batch->slicer;
    g_mutex_lock(&slicer->lock);
    for (guint32 i = 0; i < batch->count; i++) {
        guint32 spot = batch->samples[i].spot, slice = batch->samples[i].slice;
        /* Cells are rounded to microseconds, so an event counts as one. Only shares are shown. */
        guint64 ns = batch->samples[i].ns * (slicer->of_event ? (guint64)SP_MICROSECOND : 1);
        const Cell one = {1, ns, (SpSquares)ns * ns};
        add_to_cell(slicer, slicer->in_region[spot], slice, one);
        add_to_cell(slicer, slicer->in_all[spot], slice, one);
    }
    g_mutex_unlock(&slicer->lock);
    batch->count = 0;
}

static void add_sample(void *user, gint64 time_ns, const SpTally *sample)
{
    Batch *batch = user;
    const Slicer *slicer = batch->slicer;
    guint32 spot = sp_profile_find_spot(slicer->report->profile, sample);
    if (spot == SP_NONE || slicer->in_region[spot] == SP_NONE ||
        !sp_filter_keeps_thread(slicer->report->options->filter, sample->thread))
        return;
    gint64 slice = sp_clocks_time(slicer->report->timeline->clocks, batch->process, time_ns) /
                   slicer->slice_ns;
    batch->samples[batch->count].spot = spot;
    batch->samples[batch->count].slice = (guint32)CLAMP(slice, 0, (gint64)slicer->slice_count - 1);
    batch->samples[batch->count].ns = sample->weight;
    if (++batch->count == BATCH)
        flush(batch);
}

static bool add_process(void *user, guint process, GError **error)
{
    g_autofree Batch *batch = g_new(Batch, 1);
    batch->slicer = user;
    batch->process = process;
    batch->count = 0;
    bool done =
        sp_profile_visit_samples(batch->slicer->report->profile, process, add_sample, batch, error);
    flush(batch);
    return done;
}

static gsize count_cells(const Slicer *slicer)
{
    gsize count = 0;
    for (gsize r = 0; r < slicer->row_count; r++)
        for (gsize s = 0; slicer->rows[r] && s < slicer->slice_count; s++)
            count += slicer->rows[r][s].count > 0;
    return count;
}

static void join_pairs(Slicer *slicer)
{
    slicer->slice_count = (slicer->slice_count + 1) / 2;
    slicer->slice_ns *= 2;
    for (gsize r = 0; r < slicer->row_count; r++) {
        Cell *row = slicer->rows[r];
        if (!row)
            continue;
        for (gsize s = 0; s < slicer->slice_count; s++) {
            row[s] = sum_of(row[2 * s], row[2 * s + 1]);
        }
        row[slicer->slice_count] = (Cell){0};
    }
}

static json_int_t rounded(double value)
{
    return llround(MIN(value, (double)G_MAXINT64 / 2));
}

static json_t *slices_json(const Slicer *slicer)
{
    json_t *slices = json_array();
    for (gsize s = 0; s < slicer->slice_count; s++) {
        json_t *cells = json_array();
        for (gsize r = 0; r < slicer->row_count; r++) {
            const Cell *cell = slicer->rows[r] ? &slicer->rows[r][s] : NULL;
            if (cell && cell->count)
                sp_html_append_run(cells, (json_int_t[]){(json_int_t)r, (json_int_t)cell->count,
                                                         rounded((double)cell->ns / 1e3),
                                                         rounded((double)cell->squares / 1e6)});
        }
        json_array_append_new(slices, cells);
    }
    return slices;
}

static void send_cells(void *user, SpWire *wire)
{
    const Slicer *slicer = user;
    sp_wire_number(wire, count_cells(slicer));
    for (gsize r = 0; r < slicer->row_count; r++)
        for (gsize s = 0; slicer->rows[r] && s < slicer->slice_count; s++) {
            if (!slicer->rows[r][s].count)
                continue;
            sp_wire_number(wire, r * slicer->slice_count + s);
            SP_WIRE(wire, slicer->rows[r][s]);
        }
}

static void receive_cells(void *user, SpWire *wire)
{
    Slicer *slicer = user;
    for (guint64 left = sp_wire_number(wire, 0); left > 0; left--) {
        guint64 place = sp_wire_number(wire, 0);
        Cell cell = {0};
        SP_WIRE(wire, cell);
        add_to_cell(slicer, place / slicer->slice_count, place % slicer->slice_count, cell);
    }
}

/* Returns how many processes have times for their samples; 0 after an error. */
static guint32 read_samples(SpHtmlReport *report, Slicer *slicer)
{
    static const SpTeamJob placing = {"placing samples in time", add_process, send_cells,
                                      receive_cells, false};
    const SpProfile *profile = report->profile;
    g_mutex_init(&slicer->lock);
    g_autoptr(GPtrArray) failures =
        sp_team_reduce(&placing, profile->processes->len, slicer, report->options->progress);
    g_mutex_clear(&slicer->lock);
    if (failures->len) {
        sp_html_warn(report, "The filter by time",
                     g_error_new_literal(SP_ERROR, SP_ERROR_FAILED, failures->pdata[0]));
        return 0;
    }
    guint32 timed = 0, untimed = 0;
    for (guint32 p = 0; p < profile->processes->len; p++) {
        const SpProcess *process = sp_profile_process(profile, p);
        timed += process->has_sample_times;
        untimed += process->has_samples && !process->has_sample_times;
    }
    if (untimed && !sp_profile_is_window(profile))
        sp_html_note(report, "The samples of %s have no times, so no time range holds them.",
                     sp_counted(untimed, "file").text);
    return timed;
}

void sp_html_add_slices(SpHtmlReport *report, json_t *section, const guint32 *in_region,
                        const guint32 *in_all)
{
    gsize row_count = json_array_size(json_object_get(section, "entries"));
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(rows, (gint)row_count);
    gint64 end_ns = report->timeline->to_ns, slice_ns = round_width(end_ns);
    Slicer slicer = {.report = report,
                     .in_region = in_region,
                     .in_all = in_all,
                     .of_event = sp_profile_sampled_event(report->profile) != NULL,
                     .rows = (Cell **)rows->pdata,
                     .row_count = row_count,
                     .slice_count = (gsize)((end_ns + slice_ns - 1) / slice_ns),
                     .slice_ns = slice_ns};
    if (read_samples(report, &slicer) == 0)
        return;
    while (count_cells(&slicer) > MAX_CELLS)
        join_pairs(&slicer);
    if (slicer.slice_ns > slice_ns)
        sp_html_note(report, "Time ranges are widened to steps of %s.",
                     sp_duration((double)slicer.slice_ns).text);
    json_object_set_new(section, "sliceNs", json_integer(slicer.slice_ns));
    json_object_set_new(section, "slices", slices_json(&slicer));
}
