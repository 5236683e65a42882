/* One statistic of each region, rank by rank. */
#include "report/plot/plot.h"

enum { USUAL_REGIONS = 8 };

static void add_mean(SpCurve *curve)
{
    const SpDatum *data = (const SpDatum *)curve->data->data;
    const SpDatum *highest = data;
    for (guint i = 0; i < curve->data->len; i++) {
        curve->level += data[i].y / curve->data->len;
        highest = data[i].y > highest->y ? &data[i] : highest;
    }
    double percent = curve->level > 0 ? 100 * (highest->y / curve->level - 1) : 0;
    if (percent >= 0.05)
        g_snprintf(curve->key.remark.text, sizeof curve->key.remark.text, "+%.1f%% on rank %.0f",
                   percent, highest->x);
}

static bool draw_imbalance(const SpPlot *plot, guint run, SpFigure *figure,
                           GError **error G_GNUC_UNUSED)
{
    const SpTimings *timings = sp_plot_timings(plot, run);
    guint count;
    g_autoptr(GPtrArray) regions = sp_plot_longest(plot, run, USUAL_REGIONS, &count);
    g_autoptr(GArray) curves = sp_curves_new();
    g_autofree GArray **of_region = g_new0(GArray *, timings->regions->len);
    for (guint i = 0; i < regions->len; i++) {
        const SpPlotRegion *region = g_ptr_array_index(regions, i);
        of_region[region->in_run[run]] =
            sp_curves_add(curves, region->label, sp_plot_colour(plot, region->name))->data;
    }
    for (guint i = 0; i < timings->by_rank->len; i++) {
        const SpRegionSums *row = &g_array_index(timings->by_rank, SpRegionSums, i);
        if (!of_region[row->region])
            continue;
        double value =
            sp_statistic_of(&(SpTiming){.sums = row->sums}, plot->options.rank_statistic);
        SpDatum datum = {row->where, value, value, value};
        g_array_append_val(of_region[row->region], datum);
    }
    for (guint i = 0; i < curves->len; i++)
        add_mean(&g_array_index(curves, SpCurve, i));

    sp_plot_heading(plot, run, figure, "Imbalance between ranks");
    sp_chart_curves(figure, curves, sp_axis("Rank", SP_AXIS_INTEGER, false),
                    sp_axis(sp_statistic_titles[plot->options.rank_statistic], SP_AXIS_TIME,
                            plot->options.logarithmic));
    sp_chart_note(figure, "Dashes mark the mean over the ranks that ran the region; the legend "
                          "gives the slowest rank's excess over it.");
    sp_plot_note_shown(figure, regions->len, count);
    return true;
}

const SpPlotKind sp_plot_imbalance = {
    .name = "imbalance",
    .summary = "the time of each region, rank by rank",
    .file = "imbalance_plot",
    .needs = SP_PLOT_NEEDS_TOTALS,
    .parts = SP_TIMINGS_BY_RANK,
    .options = " metric top-n log-scale ",
    .draw_run = draw_imbalance,
};
