/* A sorted array under a sequence lock. An array that has been outgrown stays mapped, since a
 * reader may still be in it. */
#include "shim/core/shared_memory.h"

#include "runtime/base/lock.h"
#include "runtime/base/text.h"
#include "runtime/mem/ranges.h"

static WF_STATE struct {
    struct wf_lock lock;
    uint32_t version; /* odd during a change */
    struct wf_ranges *ranges;
} shared;

/* The first range that overlaps [start, end), or an empty one. */
static struct wf_range first_overlap(uintptr_t start, uintptr_t end) {
    for (unsigned round = 0;; wf_backoff(&round)) {
        uint32_t version = wf_load_acquire(&shared.version);
        const struct wf_ranges *ranges = wf_load_acquire(&shared.ranges);
        struct wf_range found = {0};
        size_t index = ranges ? wf_ranges_search(ranges, start) : 0;
        if (ranges && index < wf_load(&ranges->count) && ranges->at[index].start < end)
            found = ranges->at[index];
        __atomic_thread_fence(__ATOMIC_ACQUIRE); /* the reads above come before this check */
        if (!(version & 1) && wf_load(&shared.version) == version) return found;
    }
}

uintptr_t wf_shared_end(uintptr_t address) {
    return first_overlap(address, address + 1).end;
}

bool wf_is_shared(const void *address) {
    return wf_shared_end((uintptr_t)address);
}

static bool replace(uintptr_t start, uintptr_t end, bool is_shared) {
    wf_lock(&shared.lock, WF_RANK_SHARED_MEMORY);
    struct wf_ranges *ranges = shared.ranges;
    if (!wf_ranges_have_room(ranges))
        ranges = wf_ranges_copy(ranges, ranges ? 2 * ranges->capacity : 1);
    if (ranges) {
        wf_store_release(&shared.ranges, ranges); /* pairs with the load in first_overlap */
        wf_add(&shared.version, 1);
        wf_ranges_change(ranges, (struct wf_range){start, end}, is_shared);
        wf_add(&shared.version, 1);
    }
    wf_unlock(&shared.lock, WF_RANK_SHARED_MEMORY);
    return ranges;
}

bool wf_shared_add(uintptr_t start, uintptr_t end) {
    return replace(start, end, true);
}

void wf_shared_remove(uintptr_t start, uintptr_t end) {
    if (start < end && first_overlap(start, end).end) replace(start, end, false);
}

static void note_mapping(const char *line, void *complete) {
    struct wf_range range;
    const char *rights = wf_range_parse(line, &range);
    if (rights && rights[3] == 's') *(bool *)complete &= wf_shared_add(range.start, range.end);
}

bool wf_shared_memory_init(void) {
    bool complete = replace(0, 0, false);
    return wf_each_line("/proc/self/maps", note_mapping, &complete) == 0 && complete;
}
