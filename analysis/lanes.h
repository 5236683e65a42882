/* Shares out the lanes of a timeline among threads, and names them. */
#ifndef SP_ANALYSIS_LANES_H
#define SP_ANALYSIS_LANES_H

#include "analysis/timeline.h"

typedef struct {
    guint32 depth_count; /* 0 without calls to show */
    bool has_samples;    /* to show in their place */
    guint32 lane;        /* the result; SP_NONE for none */
} SpLaneThread;

/* SpTimelineLane, still without bars. `threads` has an entry for each thread of the profile. */
GArray *sp_lanes_new(const SpProfile *profile, SpLaneThread *threads, guint32 max_lanes);

#endif
