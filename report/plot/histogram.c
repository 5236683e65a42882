/* How the durations of calls are distributed: a panel for each region, with an outline for each
 * run. Regions differ by orders of magnitude, so each has its own bins. */
#include "report/plot/plot.h"

#include <math.h>

enum { USUAL_REGIONS = 8 };
#define PANEL_HEIGHT 72.0
#define PANEL_GAP 14.0
#define WIDEST_LINEAR_RATIO 50

static const SpTiming *timing_in(const SpPlot *plot, const SpPlotRegion *region, guint run)
{
    if (region->in_run[run] == SP_NONE)
        return NULL;
    const SpTiming *timing = sp_timings_region(sp_plot_timings(plot, run), region->in_run[run]);
    return timing->durations ? timing : NULL;
}

static SpAxis duration_axis(const SpPlot *plot, const SpPlotRegion *region)
{
    SpAxis axis = sp_axis("Duration", SP_AXIS_TIME, false);
    double narrowest = 0; /* as a ratio: bins must be wider than the buckets that they count */
    for (guint run = 0; run < plot->runs->len; run++) {
        const SpTiming *timing = timing_in(plot, region, run);
        if (!timing)
            continue;
        sp_axis_include(&axis, (double)timing->sums.min_ns);
        sp_axis_include(&axis, (double)timing->sums.max_ns);
        if (!sp_durations_exact(timing->durations))
            narrowest = 2 * SP_DURATIONS_ERROR * plot->options.bins;
    }
    if (axis.low > axis.high)
        axis.low = axis.high = 0;
    double width = fmax(axis.high * (axis.high > axis.low ? narrowest : 0.2), 1);
    if (axis.high - axis.low < width) {
        axis.low = fmax((axis.low + axis.high - width) / 2, 0);
        axis.high = axis.low + width;
    }
    axis.logarithmic = axis.high > WIDEST_LINEAR_RATIO * fmax(axis.low, 1);
    if (axis.logarithmic)
        axis.low = fmax(axis.low, 1);
    return axis;
}

static void draw_steps(SpFigure *figure, SpBox area, const SpAxis *y, const guint64 *counts,
                       guint bins, SpColour colour, double opacity)
{
    guint count = 2 * bins + 2;
    g_autofree SpPoint *outline = g_new(SpPoint, count);
    outline[0] = (SpPoint){area.x, y->from};
    outline[count - 1] = (SpPoint){area.x + area.width, y->from};
    for (guint i = 0; i < bins; i++) {
        /* One slow call among a million must still show. */
        double top = counts[i] ? fmin(sp_axis_place(y, (double)counts[i]), y->from - 1.5) : y->from;
        outline[2 * i + 1] = (SpPoint){area.x + area.width * i / bins, top};
        outline[2 * i + 2] = (SpPoint){area.x + area.width * (i + 1) / bins, top};
    }
    sp_figure_area(figure, outline, count, colour, opacity);
    sp_figure_line(figure, outline, count, (SpPen){colour, 0.7, false});
}

static void draw_caption(const SpPlot *plot, const SpPlotRegion *region, SpBox area,
                         SpFigure *figure)
{
    const SpTiming *timing = plot->runs->len == 1 ? timing_in(plot, region, 0) : NULL;
    g_autofree char *facts =
        timing ? g_strdup_printf("%s, median %s",
                                 sp_counted(sp_durations_count(timing->durations), "call").text,
                                 sp_duration(sp_durations_percentile(timing->durations, 50)).text)
               : g_strdup("");
    SpType type = {.size = 7.5, .colour = SP_INK, .bold = true, .max_width = area.width};
    sp_figure_text(figure, (SpPoint){area.x, area.y - (timing ? 16 : 7)}, type, region->label);
    sp_figure_text(figure, (SpPoint){area.x, area.y - 6.5}, sp_note_type, facts);
}

static void draw_panel(const SpPlot *plot, const SpPlotRegion *region, SpBox area, SpFigure *figure)
{
    guint bins = plot->options.bins;
    guint runs = plot->runs->len;
    SpAxis x = duration_axis(plot, region);
    SpAxis y = sp_axis("Calls", SP_AXIS_INTEGER, plot->options.logarithmic);
    g_autofree guint64 *counts = g_new0(guint64, (gsize)bins * runs);
    for (guint run = 0; run < runs; run++) {
        const SpTiming *timing = timing_in(plot, region, run);
        if (timing)
            sp_durations_histogram(timing->durations, x.low, x.high, x.logarithmic,
                                   counts + run * bins, bins);
    }
    sp_axis_include(&y, 1);
    for (guint i = 0; i < bins * runs; i++)
        sp_axis_include(&y, (double)counts[i]);
    sp_axis_settle(&y, false);

    draw_caption(plot, region, area, figure);
    sp_axis_draw_below(figure, &x, area);
    sp_axis_draw_left(figure, &y, area);
    for (guint run = 0; run < runs; run++) {
        SpColour colour = runs > 1 ? sp_series_colour(run) : sp_plot_colour(plot, region->name);
        if (timing_in(plot, region, run))
            draw_steps(figure, area, &y, counts + run * bins, bins, colour, runs > 1 ? 0.2 : 0.55);
    }
}

static bool draw_histogram(const SpPlot *plot, SpFigure *figure, GError **error G_GNUC_UNUSED)
{
    guint count;
    g_autoptr(GPtrArray) regions = sp_plot_longest(plot, SP_NONE, USUAL_REGIONS, &count);
    guint columns = MIN(regions->len, 2);
    double pitch = (SP_CHART_WIDTH + PANEL_GAP) / columns;
    sp_plot_heading(plot, SP_NONE, figure, "Durations of calls");
    SpBox row = {0};
    for (guint i = 0; i < regions->len; i++) {
        if (i % columns == 0) {
            figure->y += plot->runs->len > 1 ? 14 : 23;
            row =
                sp_chart_area(figure, SP_FIGURE_MARGIN + SP_AXIS_WIDTH, PANEL_HEIGHT * 2 / columns);
        }
        SpBox area = {row.x + pitch * (i % columns), row.y, pitch - PANEL_GAP - SP_AXIS_WIDTH,
                      row.height};
        draw_panel(plot, g_ptr_array_index(regions, i), area, figure);
    }
    sp_plot_run_legend(plot, figure);
    sp_plot_note_shown(figure, regions->len, count);
    return true;
}

const SpPlotKind sp_plot_histogram = {
    .name = "histogram",
    .summary = "how the durations of each region's calls are distributed",
    .file = "histogram_plot",
    .needs = SP_PLOT_NEEDS_DURATIONS,
    .parts = SP_TIMINGS_DURATIONS,
    .options = " bins top-n log-scale ",
    .draw = draw_histogram,
};
