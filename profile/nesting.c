/* Open calls sit in a list for each thread, by start, and in one heap, by end. So a call that
 * crosses many others costs no more than one that nests. */
#include "profile/nesting.h"

#include "format/events.h"
#include "profile/heap.h"

typedef struct Open Open;

typedef struct {
    gint64 number;
    guint32 index;
    Open *innermost;
} Thread;

struct Open {
    struct sp_call call;
    gint64 end_ns;
    Thread *thread;
    Open *outer, *inner;
};

struct SpNesting {
    const SpProfile *profile;
    guint32 process;
    const struct sp_call_visitor *visitor;
    GHashTable *threads; /* Thread, by number */
    Thread *last_thread;
    GPtrArray *open; /* a heap */
    Open *spare;     /* linked by `outer` */
    guint64 serial;
};

static bool ends_before(const void *left, const void *right)
{
    const Open *a = left, *b = right;
    return a->end_ns != b->end_ns ? a->end_ns < b->end_ns : a->call.serial > b->call.serial;
}

SpNesting *sp_nesting_new(const SpProfile *profile, guint32 process,
                          const struct sp_call_visitor *visitor)
{
    SpNesting *nesting = g_new0(SpNesting, 1);
    nesting->profile = profile;
    nesting->process = process;
    nesting->visitor = visitor;
    nesting->threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    nesting->open = g_ptr_array_new();
    return nesting;
}

static Thread *thread_numbered(SpNesting *nesting, gint64 number)
{
    Thread *thread = nesting->last_thread;
    if (!thread || thread->number != number)
        thread = g_hash_table_lookup(nesting->threads, &number);
    if (!thread) {
        guint32 index = sp_profile_find_thread(nesting->profile, nesting->process, (guint32)number);
        if (index == SP_NONE)
            return NULL;
        thread = g_new(Thread, 1);
        *thread = (Thread){number, index, NULL};
        g_hash_table_insert(nesting->threads, &thread->number, thread);
    }
    nesting->last_thread = thread;
    return thread;
}

static void end_next(SpNesting *nesting)
{
    Open *open = sp_heap_pop(nesting->open, ends_before);
    nesting->visitor->end(nesting->visitor->user, &open->call, open->end_ns,
                          open->inner ? &open->inner->call : NULL);
    if (open->outer) {
        /* Crossed calls can add up to anything; unsigned, the sum cannot trap. */
        gint64 *children_ns = &open->outer->call.children_ns;
        *children_ns =
            (gint64)((guint64)*children_ns + (guint64)(open->end_ns - open->call.start_ns));
        open->outer->inner = open->inner;
    }
    if (open->inner)
        open->inner->outer = open->outer;
    else
        open->thread->innermost = open->outer;
    open->outer = nesting->spare;
    nesting->spare = open;
}

static void end_until(SpNesting *nesting, gint64 time_ns)
{
    while (nesting->open->len && ((const Open *)nesting->open->pdata[0])->end_ns <= time_ns)
        end_next(nesting);
}

static void begin(SpNesting *nesting, guint32 region, Thread *thread, gint64 start_ns,
                  gint64 end_ns)
{
    Open *open = nesting->spare;
    if (open)
        nesting->spare = open->outer;
    else
        open = g_new(Open, 1);

    Open *outer = thread->innermost;
    *open = (Open){.end_ns = end_ns, .thread = thread, .outer = outer};
    open->call = (struct sp_call){.start_ns = start_ns,
                                  .serial = nesting->serial++,
                                  .region = region,
                                  .thread = thread->index};
    if (outer)
        outer->inner = open;
    thread->innermost = open;
    sp_heap_push(nesting->open, open, ends_before);
    nesting->visitor->begin(nesting->visitor->user, &open->call, outer ? &outer->call : NULL);
}

bool sp_nesting_add(SpNesting *nesting, guint32 region, gint64 thread_number, gint64 start_ns,
                    gint64 end_ns, GError **error)
{
    const char *path = sp_profile_process(nesting->profile, nesting->process)->path;
    gint64 duration_ns;
    if (__builtin_sub_overflow(end_ns, start_ns, &duration_ns) || duration_ns < 0)
        return sp_fail_at(error, path, "a call of '%s' %s",
                          sp_profile_region(nesting->profile, region)->name,
                          end_ns < start_ns ? "ends before it starts" : "is impossibly long");
    Thread *thread = thread_numbered(nesting, thread_number);
    if (!thread)
        return sp_fail_at(error, path, "a call is on the unknown thread %" G_GINT64_FORMAT,
                          thread_number);
    end_until(nesting, start_ns);
    if (nesting->open->len == SP_MAX_OPEN_CALLS)
        return sp_fail_at(error, path, "more than %u calls are open at once", SP_MAX_OPEN_CALLS);
    begin(nesting, region, thread, start_ns, end_ns);
    return true;
}

void sp_nesting_finish(SpNesting *nesting)
{
    end_until(nesting, G_MAXINT64);
    while (nesting->spare) {
        Open *next = nesting->spare->outer;
        g_free(nesting->spare);
        nesting->spare = next;
    }
    g_ptr_array_unref(nesting->open);
    g_hash_table_unref(nesting->threads);
    g_free(nesting);
}
