#include "runtime/core/heap.h"

#include "runtime/mem/pages.h"

#define ARITY 4

static void place(struct wf_heap *heap, uint32_t index, struct wf_heap_entry entry) {
    heap->entries[index] = entry;
    entry.timer->position = index + 1;
}

/* Fills the hole at `index` with `entry`, moving the hole to where the entry belongs. */
static void settle(struct wf_heap *heap, uint32_t index, struct wf_heap_entry entry) {
    const struct wf_heap_entry *entries = heap->entries;
    while (index && entries[(index - 1) / ARITY].when > entry.when) {
        uint32_t parent = (index - 1) / ARITY;
        place(heap, index, entries[parent]);
        index = parent;
    }
    for (uint32_t first; (first = index * ARITY + 1) < heap->count;) {
        uint32_t least = first;
        for (uint32_t child = first + 1; child < first + ARITY && child < heap->count; child++)
            if (entries[child].when < entries[least].when) least = child;
        if (entries[least].when >= entry.when) break;
        place(heap, index, entries[least]);
        index = least;
    }
    place(heap, index, entry);
}

static bool grow(struct wf_heap *heap) {
    size_t size = heap->capacity * sizeof *heap->entries, larger = size ? 2 * size : WF_PAGE;
    void *entries = size ? wf_pages_grow(heap->entries, size, larger) : wf_pages_map(larger);
    if (!entries) return false;
    heap->entries = entries;
    heap->capacity = (uint32_t)(larger / sizeof *heap->entries);
    return true;
}

bool wf_heap_add(struct wf_heap *heap, struct wf_timer *timer, int64_t when) {
    if (heap->count == heap->capacity && !grow(heap)) return false;
    settle(heap, heap->count++, (struct wf_heap_entry){when, timer});
    return true;
}

void wf_heap_remove(struct wf_heap *heap, struct wf_timer *timer) {
    uint32_t index = timer->position - 1;
    timer->position = 0;
    if (index != --heap->count) settle(heap, index, heap->entries[heap->count]);
}

struct wf_timer *wf_heap_pop_due(struct wf_heap *heap, int64_t now) {
    if (!heap->count || heap->entries[0].when > now) return NULL;
    struct wf_timer *timer = heap->entries[0].timer;
    wf_heap_remove(heap, timer);
    return timer;
}
