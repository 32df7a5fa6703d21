/* A 4-ary min-heap of timers. It takes no lock itself. */
#ifndef WF_CORE_HEAP_H
#define WF_CORE_HEAP_H

#include "runtime/base/clock.h"

struct wf_timer {
    uint32_t position; /* index in its heap, plus one; 0 when in none */
};

/* The deadline sits beside the pointer, so that sifting compares within one cache line. */
struct wf_heap_entry {
    int64_t when;
    struct wf_timer *timer;
};

/* All zeroes is an empty heap. */
struct wf_heap {
    struct wf_heap_entry *entries;
    uint32_t count, capacity;
};

/* False if the heap is full and there is no memory. */
bool wf_heap_add(struct wf_heap *heap, struct wf_timer *timer, int64_t when);

/* `timer` must be in `heap`. */
void wf_heap_remove(struct wf_heap *heap, struct wf_timer *timer);

static inline int64_t wf_heap_earliest(const struct wf_heap *heap) {
    return heap->count ? heap->entries[0].when : WF_NEVER;
}

/* Removes and returns the earliest timer if it is due at `now`, else NULL. */
struct wf_timer *wf_heap_pop_due(struct wf_heap *heap, int64_t now);

#endif
