/* The streams of a journal, in the profile's terms. */
#ifndef SP_PROFILE_JOURNAL_INPUT_H
#define SP_PROFILE_JOURNAL_INPUT_H

#include "profile/readers.h"
#include "profile/snapshot.h"

/* The maps go by the journal's ids. Visits see `state.size` bytes of the file, then the tail. */
typedef struct {
    SpInput base;
    SpFileState state;
    GBytes *tail; /* may be NULL */
} SpJournalInput;

/* The bytes that the process was read from. The caller closes bytes->fd. */
bool sp_journal_reopen(const SpProcess *process, struct sp_journal_bytes *bytes, GError **error);

/* Passes on decoded samples as tallies of one sample. */
typedef struct {
    const SpProfile *profile;
    SpProfile *growing; /* the same profile, to intern what is new; NULL to look up only */
    guint32 process;
    SpSampleFunc visit;
    void *user;
} SpSampleSink;

/* Decodes the SAMPLES chunks. Returns 0 or an errno value. */
int sp_journal_pass_samples(const struct sp_journal_bytes *bytes, const SpSampleSink *sink);

bool sp_journal_use_intervals(const SpProfile *profile, guint32 index, SpIntervalsFunc use,
                              void *user, GError **error);

#endif
