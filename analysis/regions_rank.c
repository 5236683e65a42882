#include "analysis/regions_rank.h"

#include "profile/visit.h"

#include <string.h>

/* A call's tag is its path, or where it has none that of its nearest caller with one. */
#define TAG_OWNS_PATH (G_GUINT64_CONSTANT(1) << 32)
#define TAG_RECURSIVE (G_GUINT64_CONSTANT(1) << 33)
#define TAG_FOLDED (G_GUINT64_CONSTANT(1) << 34)

#define HIDDEN SP_NONE

typedef struct {
    guint32 first, second;
} Pair;

typedef struct {
    guint32 parent, region, child;
} Child;

/* The sums of one region or path in one thread. */
typedef struct {
    guint32 thread, cell;
    SpSums sums;
} ThreadSums;

enum { RECENT = 1024 };

/* The regions, or the paths, with their sums by thread in the process being read. */
typedef struct {
    GArray *cells;
    GHashTable *by_thread;
    ThreadSums *recent[RECENT];
    guint exact_limit; /* 0 without durations */
} Table;

typedef struct {
    SpRankTimings *rank;
    const SpTimingsOptions *options;
    guint32 *cell_of_region; /* one more than the cell; 0 if not met yet; or HIDDEN */
    Table regions, paths;
    GHashTable *children;
    Child recent_children[RECENT];
} Scan;

static guint hash_pair(gconstpointer key)
{
    Pair pair;
    memcpy(&pair, key, sizeof pair);
    return pair.first * 0x9e3779b1u + pair.second;
}

static gboolean equal_pairs(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Pair)) == 0;
}

GHashTable *sp_pair_table_new(void)
{
    return g_hash_table_new_full(hash_pair, equal_pairs, g_free, NULL);
}

static gpointer reach_pair(GHashTable *table, guint32 first, guint32 second, gsize size)
{
    Pair pair = {first, second};
    gpointer entry = g_hash_table_lookup(table, &pair);
    if (!entry) {
        entry = memcpy(g_malloc0(size), &pair, sizeof pair);
        g_hash_table_add(table, entry);
    }
    return entry;
}

void sp_crossings_add(GHashTable *crossings, const SpCrossing *crossing)
{
    SpCrossing *entry = reach_pair(crossings, crossing->outer, crossing->inner, sizeof *entry);
    entry->count += crossing->count;
}

static void clear_path(gpointer path)
{
    sp_durations_free(((SpCallPath *)path)->timing.durations);
}

GArray *sp_call_paths_new(void)
{
    GArray *paths = g_array_new(FALSE, FALSE, sizeof(SpCallPath));
    g_array_set_clear_func(paths, clear_path);
    return paths;
}

guint32 sp_call_paths_reach(GArray *paths, GHashTable *children, guint32 parent, guint32 region,
                            guint limit)
{
    const Child *known = g_hash_table_lookup(children, &(Pair){parent, region});
    if (known)
        return known->child;
    SpCallPath path = {.parent = parent, .region = region};
    path.depth = g_array_index(paths, SpCallPath, parent).depth + 1;
    if (paths->len > limit || path.depth > SP_MAX_CALL_DEPTH)
        return SP_NONE;
    ((Child *)reach_pair(children, parent, region, sizeof(Child)))->child = paths->len;
    g_array_append_val(paths, path);
    return paths->len - 1;
}

static SpCallPath *cell_at(const Table *table, guint32 cell)
{
    return &g_array_index(table->cells, SpCallPath, cell);
}

static guint32 reach_region(Scan *scan, guint32 region)
{
    guint32 *known = &scan->cell_of_region[region];
    if (G_UNLIKELY(!*known)) {
        *known = HIDDEN;
        if (sp_filter_keeps_region(scan->options->filter, region)) {
            SpCallPath cell = {.region = region};
            *known = g_array_append_val(scan->regions.cells, cell)->len;
        }
    }
    return *known == HIDDEN ? HIDDEN : *known - 1;
}

static guint32 cell_of_call(Scan *scan, const struct sp_call *call)
{
    const SpFilter *filter = scan->options->filter;
    return filter && !sp_filter_keeps_thread(filter, call->thread)
               ? HIDDEN
               : reach_region(scan, call->region);
}

static guint32 reach_child(Scan *scan, guint32 parent, guint32 region)
{
    Child *recent = &scan->recent_children[(parent * 31 + region) % RECENT];
    if (G_UNLIKELY(!recent->child || recent->parent != parent || recent->region != region))
        *recent = (Child){parent, region,
                          sp_call_paths_reach(scan->paths.cells, scan->children, parent, region,
                                              SP_MAX_CALL_PATHS)};
    return recent->child;
}

static void on_begin(void *user, struct sp_call *call, const struct sp_call *parent)
{
    Scan *scan = user;
    call->tag = parent ? parent->tag & (G_MAXUINT32 | TAG_FOLDED) : SP_ROOT;
    if (!(scan->options->parts & SP_TIMINGS_TREE) || call->tag & TAG_FOLDED ||
        cell_of_call(scan, call) == HIDDEN)
        return;
    guint32 path = (guint32)call->tag;
    if (scan->options->parts & SP_TIMINGS_POOL_RECURSION &&
        cell_at(&scan->paths, path)->region == call->region) {
        call->tag |= TAG_OWNS_PATH | TAG_RECURSIVE;
        return;
    }
    guint32 child = reach_child(scan, path, call->region);
    call->tag = child == SP_NONE ? path | TAG_FOLDED : child | TAG_OWNS_PATH;
}

static SpSums *thread_sums(Table *table, guint32 thread, guint32 cell)
{
    ThreadSums **recent = &table->recent[(thread * 61 + cell) % RECENT];
    if (G_UNLIKELY(!*recent || (*recent)->thread != thread || (*recent)->cell != cell))
        *recent = reach_pair(table->by_thread, thread, cell, sizeof(ThreadSums));
    return &(*recent)->sums;
}

/* Until the rank is read, the cell's own sums.calls counts the single calls. */
static void add_call(Table *table, guint32 cell, const struct sp_call *call, const SpSums *one)
{
    SpTiming *timing = &cell_at(table, cell)->timing;
    gint64 ns = one->max_ns, end_ns = call->start_ns;
    bool only = timing->sums.calls++ == 0;
    sp_add_ns(&end_ns, ns);
    sp_timing_note_first(timing, only, call->start_ns, ns);
    sp_timing_note_last(timing, only, call->start_ns, ns);
    timing->last_end_ns = only ? end_ns : MAX(timing->last_end_ns, end_ns);
    sp_add_ns(&timing->seen_ns, ns);
    timing->squares += (SpSquares)(guint64)ns * (guint64)ns;
    sp_sums_merge(thread_sums(table, call->thread, cell), one);
    if (!table->exact_limit)
        return;
    if (only)
        timing->durations = sp_durations_new(table->exact_limit);
    sp_durations_add(timing->durations, ns);
}

static void on_end(void *user, const struct sp_call *call, int64_t end_ns,
                   const struct sp_call *crossed)
{
    Scan *scan = user;
    guint32 cell = cell_of_call(scan, call), path = (guint32)call->tag;
    if (cell == HIDDEN)
        return;
    gint64 ns = MAX((gint64)((guint64)end_ns - (guint64)call->start_ns), 0);
    SpSums one = {1, ns, ns - CLAMP(call->children_ns, 0, ns), ns, ns};
    add_call(&scan->regions, cell, call, &one);
    if (crossed)
        sp_crossings_add(scan->rank->crossings, &(SpCrossing){call->region, crossed->region, 1});
    if (call->tag & TAG_RECURSIVE)
        one.total_ns = 0;
    if (call->tag & TAG_OWNS_PATH) {
        add_call(&scan->paths, path, call, &one);
    } else if (call->tag & TAG_FOLDED) {
        scan->rank->folded++;
        if (path != SP_ROOT)
            sp_add_ns(&thread_sums(&scan->paths, call->thread, path)->exclusive_ns,
                      one.exclusive_ns);
    }
}

static void on_abandon(void *user, const struct sp_call *call, G_GNUC_UNUSED bool at_last)
{
    Scan *scan = user;
    guint32 cell = cell_of_call(scan, call);
    if (cell != HIDDEN)
        cell_at(&scan->regions, cell)->timing.unfinished++;
    if (call->tag & TAG_OWNS_PATH)
        cell_at(&scan->paths, (guint32)call->tag)->timing.unfinished++;
}

static void spread_add(SpSpread *spread, guint32 where, gint64 ns)
{
    sp_spread_merge(spread, &(SpSpread){1, where, where, ns, ns, ns});
}

/* Empties the sums by thread into `sums`, which has an entry for each cell. */
static void gather_threads(Table *table, GArray *sums, GArray *rows)
{
    GHashTableIter iterator;
    gpointer key;
    g_array_set_size(sums, table->cells->len);
    g_hash_table_iter_init(&iterator, table->by_thread);
    while (g_hash_table_iter_next(&iterator, &key, NULL)) {
        const ThreadSums *entry = key;
        SpCallPath *cell = cell_at(table, entry->cell);
        sp_sums_merge(&g_array_index(sums, SpSums, entry->cell), &entry->sums);
        if (entry->sums.calls)
            spread_add(&cell->timing.threads, entry->thread, entry->sums.total_ns);
        SpRegionSums row = {entry->thread, cell->region, entry->sums};
        if (rows)
            g_array_append_val(rows, row);
    }
    g_hash_table_remove_all(table->by_thread);
    memset((void *)table->recent, 0, sizeof table->recent);
}

/* Where the process's totals count more calls than it showed, they replace its sums. */
static void apply_totals(Scan *scan, const GArray *all_totals, GArray *sums)
{
    for (guint i = 0; i < all_totals->len; i++) {
        const SpTotals *totals = &g_array_index(all_totals, SpTotals, i);
        guint32 cell = totals->calls ? reach_region(scan, totals->region) : HIDDEN;
        if (cell == HIDDEN)
            continue;
        g_array_set_size(sums, scan->regions.cells->len);
        SpSums *seen = &g_array_index(sums, SpSums, cell);
        if (totals->calls <= seen->calls)
            continue;
        cell_at(&scan->regions, cell)->timing.dropped += totals->calls - seen->calls;
        *seen = (SpSums){totals->calls, totals->total_ns, totals->exclusive_ns, totals->min_ns,
                         totals->max_ns};
    }
}

static GArray *sums_new(void)
{
    return g_array_new(FALSE, TRUE, sizeof(SpSums));
}

static bool totals_suffice(const Scan *scan, const SpProcess *process, bool split)
{
    return scan->options->parts & SP_TIMINGS_FROM_TOTALS && process->totals->len &&
           process->complete && !split;
}

static void gather_process(Scan *scan, const SpProcess *process, bool split, GArray *rank_sums)
{
    g_autoptr(GArray) sums = sums_new();
    gather_threads(&scan->regions, sums, scan->rank->by_thread);
    if (!split && (sp_process_may_lack_calls(process) || totals_suffice(scan, process, split)))
        apply_totals(scan, process->totals, sums);
    scan->rank->totals_unused |= split && sp_process_may_lack_calls(process);
    g_array_set_size(rank_sums, sums->len);
    for (guint cell = 0; cell < sums->len; cell++)
        sp_sums_merge(&g_array_index(rank_sums, SpSums, cell), &g_array_index(sums, SpSums, cell));
}

static void set_rank_sums(Table *table, const GArray *sums, int rank)
{
    for (guint cell = 0; cell < sums->len; cell++) {
        SpTiming *timing = &cell_at(table, cell)->timing;
        timing->sums = g_array_index(sums, SpSums, cell);
        if (timing->sums.calls)
            spread_add(&timing->ranks, (guint32)rank, timing->sums.total_ns);
    }
}

static Scan *scan_new(const SpProfile *profile, const SpTimingsOptions *options,
                      SpRankTimings *rank)
{
    Scan *scan = g_new0(Scan, 1);
    scan->rank = rank;
    scan->options = options;
    scan->cell_of_region = g_new0(guint32, profile->regions->len);
    scan->children = sp_pair_table_new();
    scan->regions.cells = rank->regions;
    scan->regions.by_thread = sp_pair_table_new();
    scan->regions.exact_limit = options->parts & SP_TIMINGS_DURATIONS ? options->exact_limit : 0;
    scan->paths.cells = rank->paths;
    scan->paths.by_thread = sp_pair_table_new();
    scan->paths.exact_limit = options->parts & SP_TIMINGS_TREE_DURATIONS ? options->exact_limit : 0;
    return scan;
}

static void scan_free(Scan *scan)
{
    g_free(scan->cell_of_region);
    g_hash_table_unref(scan->children);
    g_hash_table_unref(scan->regions.by_thread);
    g_hash_table_unref(scan->paths.by_thread);
    g_free(scan);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

SpRankTimings *sp_rank_timings_new(const SpProfile *profile, guint32 first, guint32 end,
                                   const SpTimingsOptions *options, const bool *split,
                                   GError **error)
{
    g_autoptr(SpRankTimings) rank = g_new0(SpRankTimings, 1);
    SpCallPath root = {.parent = SP_NONE, .region = SP_NONE};
    rank->regions = sp_call_paths_new();
    rank->paths = sp_call_paths_new();
    g_array_append_val(rank->paths, root);
    rank->crossings = sp_pair_table_new();
    if (options->parts & SP_TIMINGS_BY_THREAD)
        rank->by_thread = g_array_new(FALSE, FALSE, sizeof(SpRegionSums));

    g_autoptr(Scan) scan = scan_new(profile, options, rank);
    g_autoptr(GArray) region_sums = sums_new();
    g_autoptr(GArray) path_sums = sums_new();
    struct sp_call_visitor visitor = {on_begin, on_end, on_abandon, scan};
    for (guint32 index = first; index < end; index++) {
        const SpProcess *process = sp_profile_process(profile, index);
        if (process->has_calls && !totals_suffice(scan, process, split[index]) &&
            !sp_profile_visit_calls(profile, index, &visitor, error))
            return NULL;
        gather_process(scan, process, split[index], region_sums);
        gather_threads(&scan->paths, path_sums, NULL);
    }
    set_rank_sums(&scan->regions, region_sums, sp_profile_process(profile, first)->rank);
    set_rank_sums(&scan->paths, path_sums, sp_profile_process(profile, first)->rank);
    return g_steal_pointer(&rank);
}

void sp_rank_timings_free(SpRankTimings *rank)
{
    g_array_unref(rank->regions);
    g_array_unref(rank->paths);
    g_hash_table_unref(rank->crossings);
    g_clear_pointer(&rank->by_thread, g_array_unref);
    g_free(rank);
}
