#include "analysis/flame.h"

struct SpRankFlames {
    const SpProfile *profile;
    const SpFilter *filter;
    guint32 *order;  /* of the tallies, by process */
    guint32 *starts; /* for each process, and one more: its first place in that order */
};

static guint32 process_of(const SpProfile *profile, guint32 tally)
{
    return sp_profile_thread(profile, sp_profile_tally(profile, tally)->thread)->process;
}

SpRankFlames *sp_rank_flames_new(const SpProfile *profile, const SpFilter *filter)
{
    guint32 *order = g_new(guint32, profile->tallies->len);
    guint32 *starts = g_new0(guint32, profile->processes->len + 1);
    for (guint32 t = 0; t < profile->tallies->len; t++)
        starts[process_of(profile, t)]++;
    for (guint32 p = 1; p <= profile->processes->len; p++)
        starts[p] += starts[p - 1];
    for (guint32 t = profile->tallies->len; t-- > 0;)
        order[--starts[process_of(profile, t)]] = t;

    SpRankFlames *flames = g_new(SpRankFlames, 1);
    *flames = (SpRankFlames){profile, filter, order, starts};
    return flames;
}

SpFlame *sp_rank_flames_build(const SpRankFlames *flames, guint32 first, guint32 end,
                              GError **error)
{
    const SpProfile *profile = flames->profile;
    if (profile->tallies->len == 0) {
        SpTimingsOptions options = {.parts = SP_TIMINGS_TREE, .filter = flames->filter};
        g_autoptr(SpTimings) timings =
            sp_timings_new_of_processes(profile, &options, first, end, error);
        return timings ? sp_flame_new_from_timings(profile, timings) : NULL;
    }
    guint32 count = flames->starts[end] - flames->starts[first];
    g_autofree SpTally *tallies = g_new(SpTally, count + 1);
    for (guint32 i = 0; i < count; i++)
        tallies[i] = *sp_profile_tally(profile, flames->order[flames->starts[first] + i]);
    return sp_flame_new_from_tallies(profile, flames->filter, tallies, count);
}

void sp_rank_flames_free(SpRankFlames *flames)
{
    if (!flames)
        return;
    g_free(flames->order);
    g_free(flames->starts);
    g_free(flames);
}
