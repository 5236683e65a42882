/* Rebuilds nested calls from bare columns of starts and ends, one column for each region.
 * Memory does not grow with their length: a long unsorted column goes through a temporary file.
 *
 * Of calls that start together the longer is the outer, and of equal ones that of the earlier
 * column. A call that starts when another ends follows it. */
#ifndef SP_PROFILE_INTERVALS_H
#define SP_PROFILE_INTERVALS_H

#include "profile/input.h"

typedef struct {
    /* Column c holds calls of the region sp_map_get(process->input->regions, c). */
    guint column_count;
    const guint64 *lengths;
    /* Reads `count` calls from number `first` on. `first` is 0 or follows on the last read of that
     * column, so running sums work. `threads` comes zeroed, and takes the numbers that were given
     * to sp_profile_intern_thread. The reader must have interned each of them, 0 included. */
    bool (*read)(void *user, guint column, guint64 first, gsize count, gint64 *starts, gint64 *ends,
                 gint64 *threads, GError **error);
    void *user;
} SpIntervals;

/* A call that ends before it starts is an error, as are more than SP_MAX_OPEN_CALLS at once. */
bool sp_visit_intervals(const SpProfile *profile, guint32 process, const SpIntervals *intervals,
                        const struct sp_call_visitor *visitor, GError **error);

#endif
