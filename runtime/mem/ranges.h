/* A set of addresses, as a sorted array of ranges. Ranges that touch are not joined. */
#ifndef WF_MEM_RANGES_H
#define WF_MEM_RANGES_H

#include "runtime/mem/pages.h"

struct wf_ranges {
    size_t count, capacity;
    struct wf_range at[];
};

/* A copy of `old`, or of the empty set if that is NULL, with room for at least `capacity` ranges.
 * NULL if there is no memory. */
struct wf_ranges *wf_ranges_copy(const struct wf_ranges *old, size_t capacity);
void wf_ranges_free(struct wf_ranges *ranges);

/* Whether it has room for one more change. */
static inline bool wf_ranges_have_room(const struct wf_ranges *ranges) {
    return ranges && ranges->count + 2 <= ranges->capacity;
}

/* Puts the range in or takes it out. */
void wf_ranges_change(struct wf_ranges *ranges, struct wf_range range, bool present);

/* The first range that ends after `address`, or one past the last. During a change, the answer may
 * be wrong, but no access is out of bounds. */
static inline size_t wf_ranges_search(const struct wf_ranges *ranges, uintptr_t address) {
    size_t low = 0, high = wf_load(&ranges->count);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (wf_load(&ranges->at[middle].end) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Reads the range at the start of a line of /proc/self/maps. Returns the rights that follow it, or
 * NULL. */
const char *wf_range_parse(const char *line, struct wf_range *range);

#endif
