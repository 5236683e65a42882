/* Replays the region events of a journal as calls on the monotonic clock. Context: any. */
#ifndef SP_FORMAT_CALLS_H
#define SP_FORMAT_CALLS_H

#include "format/catalog.h"

struct sp_call {
    int64_t start_ns;
    int64_t children_ns; /* in the finished calls directly inside it */
    uint64_t serial;     /* counts the calls of the whole replay as they begin */
    uint64_t tag;        /* the visitor's own */
    uint32_t region;     /* always below the catalog's count */
    uint32_t thread;
};

/* Every `begin` gets one `end` or one `abandon`. Calls begin in time order across threads, and
 * each thread's callbacks come in its own order. */
struct sp_call_visitor {
    /* `parent` is NULL at the top. */
    void (*begin)(void *user, struct sp_call *call, const struct sp_call *parent);
    /* `crossed` is NULL, or a call that began inside this one and is still open. */
    void (*end)(void *user, const struct sp_call *call, int64_t end_ns,
                const struct sp_call *crossed);
    /* The end is not in the journal. `at_last` says that the call was open at the last event of
     * its lane, rather than at a gap or the exit of its thread. Outermost first. */
    void (*abandon)(void *user, const struct sp_call *call, bool at_last);
    void *user;
};

/* Returns 0 or an errno value. Sets *torn if it stopped at a cut or damaged chunk. */
SP_INTERNAL int sp_replay_calls(const struct sp_journal_bytes *bytes,
                                const struct sp_catalog *catalog,
                                const struct sp_call_visitor *visitor, bool *torn);

#endif
