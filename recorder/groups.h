/* Groups of regions, and switching them off.
 *
 * A call of a region that is off gets a frame and nothing else. So its end is matched whatever has
 * been selected meanwhile, and its time and samples stay with the call around it. The hot path
 * turns both away before it reads the clock: the begin for SP_DEPTH_OFF in the lane's totals, and
 * the end for SP_OFF in the frame's key. */
#ifndef SP_RECORDER_GROUPS_H
#define SP_RECORDER_GROUPS_H

#include "recorder/marks.h"

/* Reads SCOPE_PROFILER_GROUPS. Context of both: holding the process lock. */
SP_INTERNAL void sp_groups_set_up(sp_profiler *profiler);
/* The context is ending: warns of the names that it selected and no region has. */
SP_INTERNAL void sp_groups_warn_of_unmatched(const sp_profiler *profiler);

/* Context of the rest: the lane's own thread. */

/* Brings SP_DEPTH_OFF in the lane's totals up to date. */
SP_INTERNAL void sp_lane_follow_groups(struct sp_lane *lane);

SP_INLINE bool sp_lane_lags_groups(const struct sp_lane *lane)
{
    /* Sequentially consistent with sp_groups_publish. */
    return lane->groups_edition !=
           __atomic_load_n(&lane->profiler->groups.edition, __ATOMIC_SEQ_CST);
}

/* Whether the slow path has nothing to do but the call. An open hot path says so in one load. */
SP_INLINE bool sp_lane_is_calm(const struct sp_lane *lane)
{
    return SP_LIKELY(SP_PEEK(lane->live->events.limit)) ||
           (!lane->overflow && !sp_lane_lags_groups(lane) && !SP_PEEK(lane->profiler->last_error) &&
            sp_context_is_active(lane->profiler));
}

/* False, like the next, if it has done nothing. */
SP_INLINE bool sp_lane_begin_off(struct sp_lane *lane, int region)
{
    uint32_t id = (uint32_t)region;

    if (!lane || id >= lane->region_capacity || !(lane->totals[id].depth & SP_DEPTH_OFF) ||
        lane->depth >= lane->max_depth || !sp_lane_is_calm(lane))
        return false;
    sp_lane_push(lane, SP_OFF | id, 0);
    return true;
}

SP_INLINE bool sp_lane_end_off(struct sp_lane *lane, int region)
{
    struct sp_frame *frame = lane ? sp_lane_top(lane) : NULL;

    if (!frame || frame->key != (SP_OFF | (uint32_t)region) || !sp_lane_is_calm(lane))
        return false;
    frame[-1].children += frame->children;
    sp_lane_set_depth(lane, lane->depth - 1);
    return true;
}

#endif
