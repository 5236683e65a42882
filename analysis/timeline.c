#include "analysis/timeline.h"

#include "analysis/bins.h"
#include "analysis/lanes.h"
#include "analysis/order.h"
#include "analysis/units.h"
#include "profile/tasks.h"
#include "profile/visit.h"

enum { DEFAULT_BARS = 100000, DEFAULT_LANES = 128, DEFAULT_BINS = 1024 };
/* Regions are binned apart only as far as that leaves this many bins. */
enum { FEWEST_BINS = 8, FEWEST_REGIONS = 16 };

typedef struct Builder Builder;
typedef void (*CallFunc)(Builder *builder, const struct sp_call *call, gint64 end_ns,
                         bool unfinished);

struct Builder {
    const SpProfile *profile;
    SpTimelineOptions options;
    SpTimeline *timeline;
    SpLaneThread *threads; /* and after them the workers */
    guint32 first_worker;  /* of the process, among those */
    gint64 *latest_ns;     /* by thread: of its events so far, on its own clock */
    SpSpan *spans;         /* by process */
    double *region_ns;     /* by region */
    guint32 *shown_as;     /* by region: itself or SP_OTHER_REGIONS */
    guint32 folded_count;  /* regions in SP_OTHER_REGIONS */
    guint32 process;       /* the one being visited */
    CallFunc on_call;
    SpBins *bins;
};

/* A call's tag is the number of kept calls from the top down to it, itself included. */
static void on_begin(void *user, struct sp_call *call, const struct sp_call *parent)
{
    Builder *builder = user;
    call->tag =
        (parent ? parent->tag : 0) + sp_filter_keeps_region(builder->options.filter, call->region);
    builder->latest_ns[call->thread] = call->start_ns;
}

static void on_end(void *user, const struct sp_call *call, int64_t end_ns,
                   const struct sp_call *crossed G_GNUC_UNUSED)
{
    Builder *builder = user;
    builder->latest_ns[call->thread] = end_ns;
    builder->on_call(builder, call, MAX(end_ns, call->start_ns), false);
}

static void on_abandon(void *user, const struct sp_call *call, bool at_last)
{
    Builder *builder = user;
    const SpProcess *process = sp_profile_process(builder->profile, builder->process);
    gint64 end_ns = builder->latest_ns[call->thread];
    if (at_last && process->end_ns)
        end_ns = MAX(end_ns, process->end_ns);
    builder->on_call(builder, call, MAX(end_ns, call->start_ns), true);
}

static void on_interval(void *user, guint32 worker, const struct sp_task_interval *interval)
{
    Builder *builder = user;
    const struct sp_call call = {.start_ns = interval->start_ns,
                                 .tag = 1,
                                 .region = interval->region,
                                 .thread = builder->first_worker + worker};
    builder->on_call(builder, &call, interval->end_ns, false);
}

static bool visit_calls(Builder *builder, CallFunc on_call, const char *activity, GError **error)
{
    struct sp_call_visitor visitor = {on_begin, on_end, on_abandon, builder};
    guint32 count = builder->profile->processes->len;
    builder->on_call = on_call;
    builder->first_worker = builder->profile->threads->len;
    for (guint32 p = 0; p < count; p++) {
        builder->process = p;
        if (sp_profile_process(builder->profile, p)->has_calls &&
            !sp_profile_visit_calls(builder->profile, p, &visitor, error))
            return false;
        if (!sp_profile_visit_tasks(builder->profile, p, on_interval, builder, error))
            return false;
        builder->first_worker += sp_profile_tasks(builder->profile, p)->workers->len;
        if (builder->options.progress)
            builder->options.progress(activity, p + 1, count);
    }
    return true;
}

static gint64 duration_of(const struct sp_call *call, gint64 end_ns)
{
    return (gint64)MIN((guint64)end_ns - (guint64)call->start_ns, G_MAXINT64);
}

static bool is_kept(const Builder *builder, const struct sp_call *call, gint64 end_ns)
{
    return sp_filter_keeps_region(builder->options.filter, call->region) &&
           (call->thread >= builder->profile->threads->len ||
            sp_filter_keeps_thread(builder->options.filter, call->thread)) &&
           duration_of(call, end_ns) >= builder->options.min_duration_ns;
}

static void measure_call(Builder *builder, const struct sp_call *call, gint64 end_ns,
                         bool unfinished G_GNUC_UNUSED)
{
    SpSpan *span = &builder->spans[builder->process];
    span->first_ns = MIN(span->first_ns, call->start_ns);
    span->last_ns = MAX(span->last_ns, end_ns);
    if (!is_kept(builder, call, end_ns) || call->tag > builder->options.max_depth)
        return;
    SpLaneThread *thread = &builder->threads[call->thread];
    thread->depth_count = MAX(thread->depth_count, (guint32)call->tag);
    builder->region_ns[call->region] += (double)duration_of(call, end_ns) + 1;
}

static bool measure(Builder *builder, GError **error)
{
    const SpProfile *profile = builder->profile;
    for (guint32 p = 0; p < profile->processes->len; p++) {
        const SpProcess *process = sp_profile_process(profile, p);
        builder->spans[p] =
            process->start_ns ? (SpSpan){process->start_ns, MAX(process->start_ns, process->end_ns)}
                              : (SpSpan){G_MAXINT64, G_MININT64};
    }
    for (guint32 t = 0; builder->options.sampled_threads && t < profile->tallies->len; t++) {
        const SpTally *tally = sp_profile_tally(profile, t);
        guint32 process = sp_profile_thread(profile, tally->thread)->process;
        if (sp_profile_process(profile, process)->has_sample_times &&
            sp_filter_keeps_tally(builder->options.filter, tally))
            builder->threads[tally->thread].has_samples = true;
    }
    if (!visit_calls(builder, measure_call, "measuring the timeline", error))
        return false;
    SpTimeline *timeline = builder->timeline;
    timeline->clocks = sp_clocks_new(profile, builder->spans);
    gint64 end_ns = timeline->clocks->end_ns;
    timeline->from_ns = CLAMP(builder->options.from_ns, 0, end_ns);
    timeline->to_ns = builder->options.to_ns ? MIN(builder->options.to_ns, end_ns) : end_ns;
    timeline->to_ns = MAX(timeline->to_ns, timeline->from_ns + 1);
    return true;
}

static SpTimelineLane *lane_at(const SpTimeline *timeline, guint32 index)
{
    return &g_array_index(timeline->lanes, SpTimelineLane, index);
}

static guint64 row_count(const SpTimeline *timeline)
{
    guint64 rows = 0;
    for (guint32 l = 0; l < timeline->lanes->len; l++)
        rows += lane_at(timeline, l)->depth_count;
    return MAX(rows, 1);
}

static void fold_least_regions(Builder *builder)
{
    guint32 count = builder->profile->regions->len;
    for (guint32 r = 0; r < count; r++)
        builder->shown_as[r] = r;
    g_autoptr(GArray) order = sp_order_by_weight(builder->region_ns, count);
    guint64 room = builder->options.max_bars / MAX(builder->timeline->lanes->len, 1) / FEWEST_BINS;
    for (guint64 i = MAX(room, FEWEST_REGIONS); i < order->len; i++) {
        builder->shown_as[g_array_index(order, guint32, i)] = SP_OTHER_REGIONS;
        builder->folded_count++;
    }
}

static void add_to_bins(Builder *builder, SpTimelineBar bar)
{
    if (bar.region != SP_NONE)
        bar.region = builder->shown_as[bar.region];
    sp_bins_add(builder->bins, &bar);
}

/* With a window, only the second reading shows whether the calls fit. */
static void start_binning(Builder *builder)
{
    GArray *bars = builder->timeline->bars;
    for (guint i = 0; i < bars->len; i++)
        add_to_bins(builder, g_array_index(bars, SpTimelineBar, i));
    g_array_set_size(bars, 0);
    builder->timeline->binned = true;
}

/* Puts the bar on the axis and cuts it to the window. False if it lies outside. */
static bool place(const Builder *builder, SpTimelineBar *bar, gint64 start_ns, gint64 end_ns)
{
    const SpTimeline *timeline = builder->timeline;
    start_ns = sp_clocks_time(timeline->clocks, builder->process, start_ns);
    end_ns = sp_clocks_time(timeline->clocks, builder->process, end_ns);
    bar->start_ns = MAX(start_ns, timeline->from_ns);
    bar->end_ns = MIN(end_ns, timeline->to_ns);
    bar->busy_ns = bar->end_ns - bar->start_ns;
    return bar->busy_ns > 0 || (bar->busy_ns == 0 && start_ns == end_ns);
}

static void draw_call(Builder *builder, const struct sp_call *call, gint64 end_ns, bool unfinished)
{
    SpTimeline *timeline = builder->timeline;
    SpTimelineBar bar = {.lane = builder->threads[call->thread].lane,
                         .depth = (guint32)call->tag - 1,
                         .region = call->region,
                         .unfinished = unfinished};
    if (!is_kept(builder, call, end_ns) || !place(builder, &bar, call->start_ns, end_ns))
        return;
    /* The lane and its depth also hold off calls that a running program has added since. */
    if (bar.lane == SP_NONE || bar.depth >= builder->threads[call->thread].depth_count) {
        timeline->too_deep += call->tag > builder->options.max_depth;
        return;
    }
    if (!unfinished) {
        bar.calls = 1;
        bar.total_ns = bar.min_ns = bar.max_ns = duration_of(call, end_ns);
    }
    if (++timeline->calls > builder->options.max_bars && !timeline->binned)
        start_binning(builder);
    if (timeline->binned)
        add_to_bins(builder, bar);
    else
        g_array_append_val(timeline->bars, bar);
}

static void draw_sample(void *user, gint64 time_ns, const SpTally *sample)
{
    Builder *builder = user;
    SpTimelineBar bar = {.lane = builder->threads[sample->thread].lane,
                         .region =
                             sp_profile_region_path(builder->profile, sample->region_path)->region};
    gint64 start_ns;
    if (bar.lane != SP_NONE && lane_at(builder->timeline, bar.lane)->sampled &&
        sp_filter_keeps_tally(builder->options.filter, sample) &&
        !__builtin_sub_overflow(time_ns, sample->weight, &start_ns) &&
        place(builder, &bar, start_ns, time_ns))
        add_to_bins(builder, bar);
}

static bool draw_samples(Builder *builder, GError **error)
{
    guint32 next = 0;
    for (guint32 l = 0; l < builder->timeline->lanes->len; l++) {
        const SpTimelineLane *lane = lane_at(builder->timeline, l);
        for (next = MAX(next, lane->first_process); lane->sampled && next <= lane->last_process;) {
            builder->process = next++;
            if (!sp_profile_visit_samples(builder->profile, builder->process, draw_sample, builder,
                                          error))
                return false;
        }
    }
    return true;
}

static int by_lane_depth_and_start(const void *left, const void *right)
{
    const SpTimelineBar *a = left, *b = right;
    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->region > b->region) - (a->region < b->region);
}

static bool draw(Builder *builder, GError **error)
{
    SpTimeline *timeline = builder->timeline;
    const SpTimelineOptions *options = &builder->options;
    guint64 bin_count = CLAMP(options->max_bars / row_count(timeline), 1, options->max_bins);
    builder->bins =
        sp_bins_new(timeline->from_ns, timeline->to_ns, (guint32)bin_count, options->max_bars);
    for (guint32 l = 0; l < timeline->lanes->len; l++)
        timeline->grouped |= lane_at(timeline, l)->thread_count > 1;
    timeline->binned = timeline->grouped;
    bool done = visit_calls(builder, draw_call, "drawing the timeline", error) &&
                draw_samples(builder, error);
    timeline->bin_ns = sp_bins_finish(builder->bins, timeline->bars);
    g_array_sort(timeline->bars, by_lane_depth_and_start);
    guint32 next = 0;
    for (guint32 l = 0; l < timeline->lanes->len; l++) {
        SpTimelineLane *lane = lane_at(timeline, l);
        lane->first_bar = next;
        while (next < timeline->bars->len &&
               g_array_index(timeline->bars, SpTimelineBar, next).lane == l)
            next++;
        lane->bar_count = next - lane->first_bar;
    }
    return done;
}

static void write_notes(const Builder *builder)
{
    const SpTimeline *timeline = builder->timeline;
    GPtrArray *notes = timeline->notes;
    gint64 bins = (timeline->to_ns - timeline->from_ns + timeline->bin_ns - 1) / timeline->bin_ns;
    if (timeline->binned && timeline->calls)
        g_ptr_array_add(notes, g_strdup_printf("%s calls are summed in %s of time.",
                                               sp_count(timeline->calls).text,
                                               sp_counted((guint64)bins, "bin").text));
    if (timeline->grouped)
        g_ptr_array_add(notes,
                        g_strdup_printf("%s are grouped into %s.",
                                        sp_count_workers(builder->profile) ? "Threads and workers"
                                                                           : "Ranks and threads",
                                        sp_counted(timeline->lanes->len, "lane").text));
    if (timeline->binned && builder->folded_count)
        g_ptr_array_add(notes, g_strdup_printf("The regions with the least time (%s) are summed.",
                                               sp_count(builder->folded_count).text));
    if (timeline->too_deep)
        g_ptr_array_add(notes, g_strdup_printf("Calls nested more than %u deep (%s) are left out.",
                                               builder->options.max_depth,
                                               sp_count(timeline->too_deep).text));
    if (timeline->clocks->alignment == SP_ALIGNED_BY_WALL_CLOCK)
        g_ptr_array_add(notes, g_strdup("Hosts are aligned by their wall clocks."));
    if (timeline->clocks->alignment == SP_ALIGNED_BY_START)
        g_ptr_array_add(notes,
                        g_strdup("Ranks without a common clock are aligned at their starts."));
}

SpTimeline *sp_timeline_new(const SpProfile *profile, const SpTimelineOptions *options,
                            GError **error)
{
    g_autoptr(SpTimeline) timeline = g_new0(SpTimeline, 1);
    timeline->bars = g_array_new(FALSE, FALSE, sizeof(SpTimelineBar));
    timeline->notes = g_ptr_array_new_with_free_func(g_free);

    g_autofree SpLaneThread *threads =
        g_new0(SpLaneThread, profile->threads->len + sp_count_workers(profile) + 1);
    g_autofree gint64 *latest_ns = g_new0(gint64, profile->threads->len + 1);
    g_autofree SpSpan *spans = g_new0(SpSpan, profile->processes->len + 1);
    g_autofree double *region_ns = g_new0(double, profile->regions->len + 1);
    g_autofree guint32 *shown_as = g_new0(guint32, profile->regions->len + 1);
    Builder builder = {.profile = profile,
                       .options = *options,
                       .timeline = timeline,
                       .threads = threads,
                       .latest_ns = latest_ns,
                       .spans = spans,
                       .region_ns = region_ns,
                       .shown_as = shown_as};
    builder.options.max_depth = options->max_depth ? options->max_depth : G_MAXUINT32;
    builder.options.max_bars = options->max_bars ? options->max_bars : DEFAULT_BARS;
    builder.options.max_lanes = options->max_lanes ? options->max_lanes : DEFAULT_LANES;
    builder.options.max_bins = options->max_bins ? options->max_bins : DEFAULT_BINS;

    if (!measure(&builder, error))
        return NULL;
    timeline->lanes = sp_lanes_new(profile, threads, builder.options.max_lanes);
    sp_lanes_add_workers(timeline->lanes, profile, threads + profile->threads->len,
                         builder.options.max_lanes);
    fold_least_regions(&builder);
    if (!draw(&builder, error))
        return NULL;
    write_notes(&builder);
    return g_steal_pointer(&timeline);
}

void sp_timeline_free(SpTimeline *timeline)
{
    if (!timeline)
        return;
    if (timeline->lanes)
        g_array_unref(timeline->lanes);
    g_array_unref(timeline->bars);
    g_ptr_array_unref(timeline->notes);
    sp_clocks_free(timeline->clocks);
    g_free(timeline);
}
