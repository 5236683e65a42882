/* How one line's time is spread over the ranks. */
#include "analysis/lines.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_FOR_OUTLIERS = 3 };
/* 3.5 standard deviations, for a normal distribution. */
static const double MEDIAN_DEVIATIONS = 3.5 * 1.4826;
static const double SMALLEST_EXCESS = 0.2;

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_distance(const guint64 *weights, guint count, double from)
{
    /* Zeros need no sorting, and most lines of a large job ran on few ranks. */
    g_autofree double *distances = g_new0(double, count);
    guint zeros = count;
    for (guint i = 0; i < count; i++) {
        double distance = fabs((double)weights[i] - from);
        if (distance > 0)
            distances[--zeros] = distance;
    }
    qsort(distances + zeros, count - zeros, sizeof *distances, compare_doubles);
    return (distances[(count - 1) / 2] + distances[count / 2]) / 2;
}

static void add_outlier(SpRankSpread *spread, SpRankWeight outlier, double median)
{
    guint at = MIN(spread->outlier_count, SP_MAX_OUTLIERS);
    spread->outlier_count++;
    double distance = fabs((double)outlier.weight - median);
    for (; at > 0 && fabs((double)spread->outliers[at - 1].weight - median) < distance; at--) {
        if (at < SP_MAX_OUTLIERS)
            spread->outliers[at] = spread->outliers[at - 1];
    }
    if (at < SP_MAX_OUTLIERS)
        spread->outliers[at] = outlier;
}

static void find_outliers(SpRankSpread *spread, const GArray *ranks, const guint64 *weights,
                          const SpSampled *sampled)
{
    double median = median_distance(weights, ranks->len, 0);
    double least = MAX(MEDIAN_DEVIATIONS * median_distance(weights, ranks->len, median),
                       SMALLEST_EXCESS * median);
    /* The root of a count of samples has a deviation of one half. The largest of n normal values
     * lies near sqrt(2 ln n) deviations, so two more are seldom reached by chance. */
    double sample_weight = sampled->weight_squares / (double)sampled->weight;
    double noise = (sqrt(2 * log(ranks->len)) + 2) * sqrt(sample_weight) / 2;
    double offset = sample_weight * 3 / 8;
    for (guint i = 0; i < ranks->len; i++) {
        double weight = (double)weights[i];
        if (fabs(weight - median) > least &&
            fabs(sqrt(weight + offset) - sqrt(median + offset)) > noise)
            add_outlier(spread, (SpRankWeight){g_array_index(ranks, int, i), weights[i]}, median);
    }
}

SpRankSpread sp_line_rank_spread(const SpLines *lines, const SpLine *line)
{
    const GArray *ranks = lines->ranks;
    SpRankSpread spread = {.mean = (double)line->self.weight / MAX(ranks->len, 1)};
    g_autofree guint64 *weights = g_new0(guint64, ranks->len + 1);
    for (guint32 i = 0; i < line->tally_count; i++) {
        const SpTally *tally = sp_profile_tally(lines->profile, line->tallies[i]);
        guint32 process = sp_profile_thread(lines->profile, tally->thread)->process;
        weights[lines->rank_index[process]] += tally->weight;
    }
    for (guint i = 0; i < ranks->len; i++) {
        SpRankWeight entry = {g_array_index(ranks, int, i), weights[i]};
        if (i == 0 || entry.weight < spread.min.weight)
            spread.min = entry;
        if (i == 0 || entry.weight > spread.max.weight)
            spread.max = entry;
    }
    if (ranks->len >= FEWEST_FOR_OUTLIERS && line->self.weight)
        find_outliers(&spread, ranks, weights, &line->self);
    return spread;
}
