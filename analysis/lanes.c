#include "analysis/lanes.h"

static int by_process_and_number(const void *left, const void *right, void *profile)
{
    const SpThread *a = sp_profile_thread(profile, *(const guint32 *)left);
    const SpThread *b = sp_profile_thread(profile, *(const guint32 *)right);
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* The threads that have something to show, in the order of their lanes. */
static GArray *shown_threads(const SpProfile *profile, const SpLaneThread *threads,
                             bool with_sampled)
{
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint32 t = 0; t < profile->threads->len; t++)
        if (threads[t].depth_count || (with_sampled && threads[t].has_samples))
            g_array_append_val(shown, t);
    g_array_sort_with_data(shown, by_process_and_number, (void *)profile);
    return shown;
}

static guint32 process_at(const SpProfile *profile, const GArray *shown, guint index)
{
    return sp_profile_thread(profile, g_array_index(shown, guint32, index))->process;
}

/* Whether a new lane starts at each thread. */
static bool *split_lanes(const SpProfile *profile, const GArray *shown, guint32 max_lanes)
{
    bool *starts = g_new0(bool, shown->len + 1);
    guint32 process_count = 0;
    for (guint i = 0; i < shown->len; i++) {
        starts[i] = i == 0 || process_at(profile, shown, i) != process_at(profile, shown, i - 1);
        process_count += starts[i];
    }
    guint32 per_lane = (process_count + max_lanes - 1) / max_lanes, seen = 0;
    for (guint i = 0; i < shown->len; i++)
        starts[i] = shown->len <= max_lanes || (starts[i] && seen++ % per_lane == 0);
    return starts;
}

static bool shares_rank(const SpProfile *profile, guint32 p)
{
    int rank = sp_profile_process(profile, p)->rank;
    return (p > 0 && sp_profile_process(profile, p - 1)->rank == rank) ||
           (p + 1 < profile->processes->len && sp_profile_process(profile, p + 1)->rank == rank);
}

static char *lane_label(const SpProfile *profile, const SpTimelineLane *lane, bool names_threads)
{
    const SpProcess *first = sp_profile_process(profile, lane->first_process);
    const SpProcess *last = sp_profile_process(profile, lane->last_process);
    if (first->rank != last->rank)
        return g_strdup_printf("ranks %d-%d", first->rank, last->rank);
    GString *label = g_string_new(NULL);
    g_string_printf(label, "rank %d", first->rank);
    if (first == last && shares_rank(profile, lane->first_process)) {
        if (first->pid)
            g_string_append_printf(label, " pid %d", first->pid);
        else if (*first->label)
            g_string_append_printf(label, " %s", first->label);
    }
    if (lane->thread == SP_NONE) {
        g_string_append_printf(label, " (%u threads)", lane->thread_count);
    } else if (names_threads) {
        const SpThread *thread = sp_profile_thread(profile, lane->thread);
        g_string_append_printf(label, " thread %u", thread->number);
        if (*thread->name)
            g_string_append_printf(label, " (%s)", thread->name);
    }
    return g_string_free(label, FALSE);
}

static void clear_lane(void *lane)
{
    g_free((char *)((SpTimelineLane *)lane)->label);
}

GArray *sp_lanes_new(const SpProfile *profile, SpLaneThread *threads, guint32 max_lanes)
{
    bool has_calls = false;
    for (guint32 t = 0; t < profile->threads->len; t++) {
        threads[t].lane = SP_NONE;
        has_calls |= threads[t].depth_count > 0;
    }
    g_autoptr(GArray) shown = shown_threads(profile, threads, true);
    /* Samples and calls do not add up, so lanes that are shared take one kind only. */
    if (shown->len > max_lanes && has_calls) {
        g_array_unref(shown);
        shown = shown_threads(profile, threads, false);
    }
    g_autofree bool *starts = split_lanes(profile, shown, max_lanes);
    GArray *lanes = g_array_new(FALSE, FALSE, sizeof(SpTimelineLane));
    g_array_set_clear_func(lanes, clear_lane);
    bool names_threads = false;
    for (guint i = 0; i < shown->len; i++) {
        guint32 index = g_array_index(shown, guint32, i), process = process_at(profile, shown, i);
        SpLaneThread *thread = &threads[index];
        if (starts[i]) {
            SpTimelineLane added = {.first_process = process, .sampled = !thread->depth_count};
            g_array_append_val(lanes, added);
        }
        thread->lane = lanes->len - 1;
        SpTimelineLane *lane = &g_array_index(lanes, SpTimelineLane, thread->lane);
        lane->last_process = process;
        lane->thread = starts[i] ? index : SP_NONE;
        lane->thread_count++;
        lane->depth_count = MAX(lane->depth_count, MAX(thread->depth_count, 1));
        names_threads |= sp_profile_thread(profile, index)->number > 0;
    }
    for (guint32 l = 0; l < lanes->len; l++) {
        SpTimelineLane *lane = &g_array_index(lanes, SpTimelineLane, l);
        lane->label = lane_label(profile, lane, names_threads);
    }
    return lanes;
}
