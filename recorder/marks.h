/* Beginning and ending calls. The hot path takes no lock, makes no system call and allocates
 * nothing; whatever it cannot do goes to marks.c. Context: the lane's own thread. */
#ifndef SP_RECORDER_MARKS_H
#define SP_RECORDER_MARKS_H

#include "format/events.h"
#include "recorder/clock.h"
#include "recorder/context.h"
#include "recorder/ring.h"

/* False if the context is inactive or the handle is bad. */
SP_INTERNAL bool sp_lane_begin_slowly(struct sp_lane *lane, int region);
SP_INTERNAL void sp_lane_end_slowly(struct sp_lane *lane, int region);
/* These return an sp_status. */
SP_INTERNAL int sp_lane_end_region(struct sp_lane *lane, int region); /* valid, and no message */
SP_INTERNAL int sp_lane_end_last(struct sp_lane *lane);
SP_INTERNAL int sp_lane_end_token(struct sp_lane *lane, int region, int64_t slot);
/* The same, even if later calls of its region are open. */
SP_INTERNAL int sp_lane_close_token(struct sp_lane *lane, int64_t slot);

#define SP_OVERFLOW_SLOT 0 /* the token of a call that has no frame */

/* One store opens or closes a call, so a sample sees a whole stack at every instruction. */
SP_INLINE void sp_lane_set_depth(struct sp_lane *lane, uint32_t depth)
{
    /* Release: pairs with the acquires of depth in sp_region_path_of and sp_lane_report_open. */
    __atomic_store_n(&lane->depth, depth, __ATOMIC_RELEASE);
}

SP_INLINE void sp_lane_push(struct sp_lane *lane, uint64_t key, uint64_t now)
{
    uint32_t depth = lane->depth + 1;
    struct sp_frame *frame = &lane->frames[depth];

    SP_POKE(frame->key, key);
    frame->start = now;
    frame->children = 0;
    frame->serial = 0;
    sp_lane_set_depth(lane, depth);
}

SP_INLINE void sp_lane_account(const struct sp_lane *lane, struct sp_frame *frame, uint64_t now)
{
    struct sp_totals *totals = &lane->totals[frame->key];
    uint64_t duration = now - frame->start;

    frame[-1].children += duration;
    SP_POKE(totals->depth, totals->depth - 1);
    SP_POKE(totals->finished, SP_PEEK(totals->finished) + 1);
    SP_POKE(totals->total, SP_PEEK(totals->total) + duration);
    SP_POKE(totals->exclusive, SP_PEEK(totals->exclusive) + duration - frame->children);
    if (SP_UNLIKELY(duration < SP_PEEK(totals->shortest)))
        SP_POKE(totals->shortest, duration);
    if (SP_UNLIKELY(duration > SP_PEEK(totals->longest)))
        SP_POKE(totals->longest, duration);
}

/* False if it has done nothing. An event long after the last one is among those, which is how the
 * slow path gets to see the time pass, at no cost that such a program could notice. */
SP_INLINE bool sp_lane_begin_quickly(struct sp_lane *lane, int region)
{
    uint32_t id = (uint32_t)region;

    if (SP_UNLIKELY(id >= lane->fast_regions))
        return false;
    struct sp_live_ring *ring = &lane->live->events;
    struct sp_totals *totals = &lane->totals[id];
    uint64_t head = ring->head;
    uint32_t recursion = totals->depth;
    if (SP_UNLIKELY(head >= SP_PEEK(ring->limit) || recursion >= SP_MAX_RECURSION ||
                    lane->depth >= lane->max_depth))
        return false;
    uint64_t now = sp_read_counter(), elapsed = now - lane->last_ticks;
    if (SP_UNLIKELY(elapsed >= SP_SHORT_BEGIN_TICKS))
        return false;
    lane->last_ticks = now;
    sp_put_short_begin(lane->events + head % SP_EVENT_RING_SIZE, elapsed, id);
    sp_ring_publish(ring, head + SP_SHORT_BEGIN_SIZE);
    SP_POKE(totals->depth, recursion + 1);
    sp_lane_push(lane, id, now);
    return true;
}

SP_INLINE bool sp_lane_end_quickly(struct sp_lane *lane, int region)
{
    struct sp_live_ring *ring = &lane->live->events;
    uint32_t depth = lane->depth;
    struct sp_frame *frame = &lane->frames[depth];
    uint64_t head = ring->head;

    if (SP_UNLIKELY(frame->key != (uint32_t)region || head >= SP_PEEK(ring->limit)))
        return false;
    uint64_t now = sp_read_counter(), elapsed = now - lane->last_ticks;
    if (SP_UNLIKELY(elapsed >= SP_SHORT_END_TICKS))
        return false;
    lane->last_ticks = now;
    sp_put_short_end(lane->events + head % SP_EVENT_RING_SIZE, elapsed);
    sp_ring_publish(ring, head + SP_SHORT_END_SIZE);
    sp_lane_account(lane, frame, now);
    sp_lane_set_depth(lane, depth - 1);
    return true;
}

/* Gives the call that has just begun a token. */
SP_INLINE int64_t sp_lane_new_token(struct sp_lane *lane)
{
    if (SP_UNLIKELY(lane->overflow))
        return SP_OVERFLOW_SLOT;
    lane->frames[lane->depth].serial = ++lane->last_serial & INT64_MAX;
    return (int64_t)lane->frames[lane->depth].serial;
}

#endif
