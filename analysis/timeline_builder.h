/* What the two readings of a timeline share: timeline.c measures, and timeline_bars.c draws. */
#ifndef SP_ANALYSIS_TIMELINE_BUILDER_H
#define SP_ANALYSIS_TIMELINE_BUILDER_H

#include "analysis/lanes.h"
#include "format/calls.h"

typedef struct {
    const SpProfile *profile;
    SpTimelineOptions options;
    SpTimeline *timeline;
    SpLaneThread *threads;        /* and after them the workers */
    const guint32 *first_workers; /* among those: by process, and one more for the end */
    bool *readable;    /* by process: it has calls, and the first reading got through them */
    guint32 *shown_as; /* by region: itself or SP_OTHER_REGIONS */
} SpTimelineBuilder;

/* The call's tag is its depth among the calls that are kept, from 1. */
typedef void (*SpTimelineCallFunc)(void *user, const struct sp_call *call, gint64 end_ns,
                                   bool unfinished);

/* Passes on every call and worker interval of the process. A call that never ended lasts to the
 * last sign of life. */
bool sp_timeline_visit(const SpTimelineBuilder *builder, guint32 process,
                       SpTimelineCallFunc on_call, void *user, GError **error);

/* Fills the bars of the timeline, whose lanes and axis are set. */
bool sp_timeline_draw(const SpTimelineBuilder *builder, GError **error);

static inline gint64 sp_call_duration(const struct sp_call *call, gint64 end_ns)
{
    return (gint64)MIN((guint64)end_ns - (guint64)call->start_ns, G_MAXINT64);
}

static inline bool sp_timeline_keeps(const SpTimelineBuilder *builder, const struct sp_call *call,
                                     gint64 end_ns)
{
    return sp_filter_keeps_region(builder->options.filter, call->region) &&
           (call->thread >= builder->profile->threads->len ||
            sp_filter_keeps_thread(builder->options.filter, call->thread)) &&
           sp_call_duration(call, end_ns) >= builder->options.min_duration_ns;
}

#endif
