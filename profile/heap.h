/* A binary heap of pointers in a GPtrArray, least first. GLib has none, and its trees cost an
 * allocation for each step. Inline, so that the comparison is too. */
#ifndef SP_PROFILE_HEAP_H
#define SP_PROFILE_HEAP_H

#include <glib.h>
#include <stdbool.h>

typedef bool (*SpBeforeFunc)(const void *a, const void *b);

static inline void sp_heap_push(GPtrArray *heap, void *item, SpBeforeFunc before)
{
    guint at = heap->len;
    g_ptr_array_add(heap, item);
    for (; at && before(item, heap->pdata[(at - 1) / 2]); at = (at - 1) / 2)
        heap->pdata[at] = heap->pdata[(at - 1) / 2];
    heap->pdata[at] = item;
}

/* Restores the order after the first item has grown. */
static inline void sp_heap_settle(GPtrArray *heap, SpBeforeFunc before)
{
    void *item = heap->pdata[0];
    guint at = 0;
    for (guint child = 1; child < heap->len; at = child, child = 2 * at + 1) {
        if (child + 1 < heap->len && before(heap->pdata[child + 1], heap->pdata[child]))
            child++;
        if (!before(heap->pdata[child], item))
            break;
        heap->pdata[at] = heap->pdata[child];
    }
    heap->pdata[at] = item;
}

static inline void *sp_heap_pop(GPtrArray *heap, SpBeforeFunc before)
{
    void *first = g_ptr_array_remove_index_fast(heap, 0);
    if (heap->len)
        sp_heap_settle(heap, before);
    return first;
}

#endif
