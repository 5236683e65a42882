/* Sums intervals into the bars of a timeline, one for each lane, depth, bin and region. */
#ifndef SP_ANALYSIS_BINS_H
#define SP_ANALYSIS_BINS_H

#include "analysis/timeline.h"

typedef struct SpBins SpBins;

/* Whenever there are more than `max_bars`, the bins become twice as wide. */
SpBins *sp_bins_new(gint64 from_ns, gint64 to_ns, guint32 bin_count, guint32 max_bars);
/* Takes a bar of one call or sample that lies within the two times. */
void sp_bins_add(SpBins *bins, const SpTimelineBar *bar);
/* Appends the bars, unsorted, frees `bins`, and returns the final width of a bin. */
gint64 sp_bins_finish(SpBins *bins, GArray *bars);

#endif
