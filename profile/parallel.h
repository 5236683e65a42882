/* Spreads independent pieces of work over the cores. */
#ifndef SP_PROFILE_PARALLEL_H
#define SP_PROFILE_PARALLEL_H

#include "profile/load.h"

typedef void (*SpWorkFunc)(void *user, guint index);

/* Calls `work` for each index below `count`, taking them in rising order, and returns when all are
 * done. `progress` may be NULL. */
void sp_parallel_for(guint count, SpWorkFunc work, void *user, SpProgressFunc progress,
                     const char *activity);

#endif
