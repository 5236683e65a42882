#include "analysis/flame.h"

#include "profile/sampled_event.h"
#include "profile/tallies.h"

#include <string.h>

/* A node while the tree grows. Parents come before their children. */
typedef struct {
    SpFlameNode node;
    guint32 index;
    guint32 first_child, next_sibling; /* 0 for none */
} Draft;

/* The node that a stack leads to from the node of its regions. */
typedef struct {
    guint64 key;
    Draft *draft;
} Shortcut;

typedef struct {
    const SpProfile *profile;
    bool by_line;
    GPtrArray *drafts;
    GHashTable *children;  /* Draft, by parent and identity */
    GHashTable *shortcuts; /* Shortcut */
    GArray *pending;       /* guint32: the stacks between a leaf and a known caller */
    GStringChunk *names;
} Builder;

static guint draft_hash(gconstpointer key)
{
    const SpFlameNode *node = key;
    return (g_direct_hash(node->name) + node->at_line) * 31U + node->parent * 2654435761U;
}

static gboolean draft_equal(gconstpointer left, gconstpointer right)
{
    const SpFlameNode *a = left;
    const SpFlameNode *b = right;
    return a->parent == b->parent && a->name == b->name && a->kind == b->kind &&
           a->module == b->module && a->inlined == b->inlined && a->at_line == b->at_line &&
           (a->at_line == 0 || a->file == b->file);
}

static guint shortcut_hash(gconstpointer key)
{
    return (guint)((*(const guint64 *)key * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)) >> 32);
}

static Draft *draft_at(const Builder *builder, guint32 index)
{
    return g_ptr_array_index(builder->drafts, index);
}

static Draft *intern(Builder *builder, const Draft *parent, SpFlameNode node)
{
    node.parent = parent ? parent->index : SP_NONE;
    Draft *draft = g_hash_table_lookup(builder->children, &node);
    if (draft)
        return draft;
    draft = g_new0(Draft, 1);
    draft->node = node;
    draft->node.depth = parent ? parent->node.depth + 1 : 0;
    draft->index = builder->drafts->len;
    g_ptr_array_add(builder->drafts, draft);
    g_hash_table_add(builder->children, draft);
    return draft;
}

static Draft *intern_marker(Builder *builder, const Draft *parent, SpFlameKind kind,
                            const char *name)
{
    SpFlameNode node = {.kind = kind,
                        .name = g_string_chunk_insert_const(builder->names, name),
                        .file = SP_UNKNOWN,
                        .region = parent ? parent->node.region : SP_NONE,
                        .module = SP_NONE};
    return intern(builder, parent, node);
}

static Draft *intern_region(Builder *builder, const Draft *parent, guint32 index)
{
    const SpRegion *region = sp_profile_region(builder->profile, index);
    SpFlameNode node = {.kind = SP_FLAME_REGION,
                        .name = region->name,
                        .file = region->source_file ? region->source_file : SP_UNKNOWN,
                        .line = (guint32)MAX(region->source_line, 0),
                        .region = index,
                        .module = SP_NONE};
    return intern(builder, parent, node);
}

static Draft *intern_location(Builder *builder, Draft *parent, guint32 index)
{
    const SpProfile *profile = builder->profile;
    const SpLocation *location = sp_profile_location(profile, index);
    for (guint32 i = location->frame_count; i-- > 0;) {
        const SpFrame *frame = sp_profile_frame(profile, location->first_frame + i);
        g_autofree char *name = sp_flame_function_name(profile, location, frame);
        SpFlameNode node = {.kind = SP_FLAME_FUNCTION,
                            .name = g_string_chunk_insert_const(builder->names, name),
                            .file = frame->file,
                            .line = frame->function_line,
                            .at_line = builder->by_line ? frame->line : 0,
                            .region = parent->node.region,
                            .module = location->module,
                            .inlined = i + 1 < location->frame_count};
        parent = intern(builder, parent, node);
    }
    return parent;
}

static Draft *intern_stack(Builder *builder, Draft *base, guint32 stack)
{
    guint64 prefix = (guint64)base->index << 32;
    Draft *draft = base;
    g_array_set_size(builder->pending, 0);
    for (; stack != SP_ROOT; stack = sp_profile_stack(builder->profile, stack)->caller) {
        guint64 key = prefix | stack;
        const Shortcut *known = g_hash_table_lookup(builder->shortcuts, &key);
        if (known) {
            draft = known->draft;
            break;
        }
        g_array_append_val(builder->pending, stack);
    }
    for (guint i = builder->pending->len; i-- > 0;) {
        stack = g_array_index(builder->pending, guint32, i);
        draft =
            intern_location(builder, draft, sp_profile_stack(builder->profile, stack)->location);
        Shortcut *shortcut = g_new(Shortcut, 1);
        *shortcut = (Shortcut){prefix | stack, draft};
        g_hash_table_add(builder->shortcuts, shortcut);
    }
    return draft;
}

static void builder_init(Builder *builder, const SpProfile *profile)
{
    *builder = (Builder){
        .profile = profile,
        .drafts = g_ptr_array_new_with_free_func(g_free),
        .children = g_hash_table_new(draft_hash, draft_equal),
        .shortcuts = g_hash_table_new_full(shortcut_hash, g_int64_equal, g_free, NULL),
        .pending = g_array_new(false, false, sizeof(guint32)),
        .names = g_string_chunk_new(4096),
    };
    intern_marker(builder, NULL, SP_FLAME_ROOT, SP_FLAME_ROOT_NAME);
}

static int compare_names(gconstpointer left, gconstpointer right)
{
    const SpFlameNode *a = *(const SpFlameNode *const *)left;
    const SpFlameNode *b = *(const SpFlameNode *const *)right;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = strcmp(a->file, b->file);
    return order ? order : (int)a->inlined - (int)b->inlined;
}

/* Sums the totals, and links the nodes that have any time or count to their parents, by name. */
static void link_drafts(Builder *builder, bool sum_counts)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (guint32 i = builder->drafts->len; i-- > 0;) {
        Draft *draft = draft_at(builder, i);
        SpFlameNode *node = &draft->node;
        node->total_ns += node->self_ns;
        if (i == 0 || (node->total_ns == 0 && node->count == 0 && node->end == 0))
            continue;
        SpFlameNode *parent = &draft_at(builder, node->parent)->node;
        parent->total_ns += node->total_ns;
        parent->count += sum_counts ? node->count : 0;
        parent->end += node->end + 1; /* until the layout, the number of descendants */
        g_ptr_array_add(kept, draft);
    }
    g_ptr_array_sort(kept, compare_names);
    for (guint i = kept->len; i-- > 0;) {
        Draft *draft = g_ptr_array_index(kept, i);
        Draft *parent = draft_at(builder, draft->node.parent);
        draft->next_sibling = parent->first_child;
        parent->first_child = draft->index;
    }
}

/* Consumes the builder. */
static SpFlame *finish(Builder *builder, bool sampled)
{
    link_drafts(builder, sampled);
    SpFlame *flame = g_new0(SpFlame, 1);
    flame->sampled = sampled;
    flame->event = sampled ? sp_profile_sampled_event(builder->profile) : NULL;
    flame->names = builder->names;
    flame->nodes = g_array_new(false, false, sizeof(SpFlameNode));
    g_array_set_size(flame->nodes, draft_at(builder, 0)->node.end + 1);

    /* Each node places its children, so it has its own place by the time it is reached. */
    for (guint32 i = 0; i < builder->drafts->len; i++) {
        Draft *draft = draft_at(builder, i);
        if (i > 0 && draft->node.total_ns == 0 && draft->node.count == 0 && draft->node.end == 0)
            continue;
        guint32 next = draft->index + 1;
        guint64 offset = draft->node.offset_ns;
        for (guint32 c = draft->first_child; c != 0; c = draft_at(builder, c)->next_sibling) {
            Draft *child = draft_at(builder, c);
            child->index = next;
            child->node.parent = draft->index;
            child->node.offset_ns = offset;
            next += child->node.end + 1;
            offset += child->node.total_ns;
        }
        draft->node.end = next;
        g_array_index(flame->nodes, SpFlameNode, draft->index) = draft->node;
        flame->max_depth = MAX(flame->max_depth, draft->node.depth);
    }

    g_hash_table_unref(builder->children);
    g_hash_table_unref(builder->shortcuts);
    g_array_unref(builder->pending);
    g_ptr_array_unref(builder->drafts);
    return flame;
}

char *sp_flame_function_name(const SpProfile *profile, const SpLocation *location,
                             const SpFrame *frame)
{
    if (location->module == SP_NONE || strcmp(frame->function, SP_UNKNOWN) != 0)
        return g_strdup(frame->function);
    return g_strdup_printf(SP_UNKNOWN " [%s]", sp_profile_module(profile, location->module)->name);
}

static SpFlame *from_tallies(const SpProfile *profile, const SpFilter *filter,
                             const GArray *tallies, bool by_line)
{
    Builder builder;
    builder_init(&builder, profile);
    builder.by_line = by_line;
    g_autofree Draft **of_path = g_new(Draft *, MAX(profile->region_paths->len, 1));
    of_path[SP_ROOT] = draft_at(&builder, 0);
    for (guint32 i = 1; i < profile->region_paths->len; i++) {
        const SpRegionPath *path = sp_profile_region_path(profile, i);
        of_path[i] = of_path[path->parent];
        if (sp_filter_keeps_region(filter, path->region))
            of_path[i] = intern_region(&builder, of_path[i], path->region);
    }
    of_path[SP_ROOT] =
        intern_marker(&builder, of_path[SP_ROOT], SP_FLAME_REGION, SP_NO_REGION_NAME);

    for (guint i = 0; i < tallies->len; i++) {
        const SpTally *tally = &g_array_index(tallies, SpTally, i);
        if (!sp_filter_keeps_tally(filter, tally))
            continue;
        Draft *base = of_path[tally->region_path];
        if (tally->flags & SP_SAMPLE_TRUNCATED)
            base = intern_marker(&builder, base, SP_FLAME_TRUNCATED, SP_FLAME_TRUNCATED_NAME);
        SpFlameNode *leaf = &intern_stack(&builder, base, tally->stack)->node;
        leaf->self_ns += tally->weight;
        leaf->count += tally->count;
    }
    return finish(&builder, true);
}

/* An input that holds only sums has no nesting to show. */
static void add_flat_regions(Builder *builder, const SpTimings *timings)
{
    for (guint32 i = 0; i < timings->regions->len; i++) {
        const SpSums *sums = &sp_timings_region(timings, i)->sums;
        SpFlameNode *node = &intern_region(builder, draft_at(builder, 0), i)->node;
        node->self_ns = (guint64)MAX(sums->exclusive_ns, 0);
        node->count = sums->calls;
    }
}

static void add_call_paths(Builder *builder, const SpTimings *timings)
{
    guint32 count = timings->paths->len;
    g_autofree Draft **of_path = g_new(Draft *, count);
    g_autofree guint64 *in_children = g_new0(guint64, count);
    of_path[SP_ROOT] = draft_at(builder, 0);
    for (guint32 i = 1; i < count; i++) {
        const SpCallPath *path = sp_timings_path(timings, i);
        of_path[i] = intern_region(builder, of_path[path->parent], path->region);
    }
    for (guint32 i = count; i-- > 1;) {
        const SpCallPath *path = sp_timings_path(timings, i);
        guint64 total = MAX((guint64)MAX(path->timing.sums.total_ns, 0), in_children[i]);
        of_path[i]->node.self_ns += total - in_children[i];
        of_path[i]->node.count += path->timing.sums.calls;
        in_children[path->parent] += total;
    }
}

SpFlame *sp_flame_new_from_timings(const SpProfile *profile, const SpTimings *timings)
{
    Builder builder;
    builder_init(&builder, profile);
    if (timings->paths->len > 1)
        add_call_paths(&builder, timings);
    else
        add_flat_regions(&builder, timings);
    SpFlame *flame = finish(&builder, false);
    flame->warnings = g_ptr_array_ref(timings->warnings);
    return flame;
}

static SpFlame *from_calls(const SpProfile *profile, const SpFilter *filter, guint32 first,
                           guint32 end, GError **error)
{
    SpTimingsOptions options = {.parts = SP_TIMINGS_TREE, .filter = filter};
    g_autoptr(SpTimings) timings =
        sp_timings_new_of_processes(profile, &options, first, end, error);
    return timings ? sp_flame_new_from_timings(profile, timings) : NULL;
}

static SpFlame *of_all(const SpProfile *profile, const SpFilter *filter, bool by_line,
                       GError **error)
{
    if (!sp_profile_has_samples(profile))
        return from_calls(profile, filter, 0, profile->processes->len, error);
    g_autoptr(GArray) spots = sp_filter_spots(filter, profile);
    return from_tallies(profile, filter, spots, by_line);
}

SpFlame *sp_flame_new(const SpProfile *profile, const SpFilter *filter, GError **error)
{
    return of_all(profile, filter, false, error);
}

SpFlame *sp_flame_new_by_line(const SpProfile *profile, const SpFilter *filter, GError **error)
{
    return of_all(profile, filter, true, error);
}

SpFlame *sp_flame_new_of_rank(const SpProfile *profile, const SpFilter *filter, guint32 first,
                              GError **error)
{
    guint32 end = sp_profile_next_rank(profile, first);
    if (!sp_profile_has_samples(profile))
        return from_calls(profile, filter, first, end, error);
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(SpTally));
    for (SpTallyReader all = sp_tallies_of(profile, first, end); sp_tallies_next(&all);)
        g_array_append_val(tallies, all.tally);
    return from_tallies(profile, filter, tallies, false);
}

void sp_flame_free(SpFlame *flame)
{
    if (!flame)
        return;
    g_array_unref(flame->nodes);
    if (flame->warnings)
        g_ptr_array_unref(flame->warnings);
    g_string_chunk_free(flame->names);
    g_free(flame);
}
