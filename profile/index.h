/* The look-up tables behind a profile, for profile.c and merge.c. */
#ifndef SP_PROFILE_INDEX_H
#define SP_PROFILE_INDEX_H

#include "profile/input.h"

struct SpProfileIndex {
    GStringChunk *texts;
    /* From a pair of numbers to a table's index. */
    GHashTable *regions, *region_paths, *modules, *locations, *stacks, *threads, *tallies;
    GPtrArray *key_blocks;
    gsize key_count;
    guint indexed_tallies; /* merged tallies are distinct already, and are indexed only on need */
    GHashTable *warnings;  /* a set of interned texts */
    GHashTable *sources;   /* from file to text, both interned */
};

/* After the threads' processes were renumbered. */
void sp_profile_reindex_threads(SpProfile *profile);

#endif
