/* Keeps one process of a profile up to date with a journal that grows. Each update reads only
 * what is new, from the file and from the run's live file, and leaves no file open. */
#ifndef SP_PROFILE_FEED_H
#define SP_PROFILE_FEED_H

#include "profile/load.h"
#include "profile/visit.h"

typedef struct SpFeed SpFeed;

/* The profile must outlive the feed, and its processes must keep their order. The options are
 * copied; their ranks are borrowed. */
SpFeed *sp_feed_new(SpProfile *into, const char *journal_path, const SpLoadOptions *options);
void sp_feed_free(SpFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpFeed, sp_feed_free)

/* Has `observe` called once for each new sample, after it was tallied. */
void sp_feed_observe(SpFeed *feed, SpSampleFunc observe, void *user);

typedef enum {
    SP_FEED_UPDATED,
    SP_FEED_RESTARTED, /* by a reset or another run; nothing was read, so start a new profile */
    SP_FEED_FAILED
} SpFeedResult;

SpFeedResult sp_feed_update(SpFeed *feed, GError **error);
/* SP_NONE before the first update, or if the options leave its rank out. */
guint32 sp_feed_process(const SpFeed *feed);
/* Fills the process's open_calls as of the last update. It replays all calls. */
bool sp_feed_find_open_calls(SpFeed *feed, GError **error);
/* Appends an SpOpenCall for each call that is open at the end of a replay. */
struct sp_call_visitor sp_open_calls_visitor(GArray *open_calls);

#endif
