/* A sorted array under a sequence lock. An array that has been outgrown stays mapped, since a
 * reader may still be in it. */
#include "shim/core/shared_memory.h"

#include "runtime/base/lock.h"
#include "runtime/base/text.h"
#include "runtime/mem/pages.h"

struct range {
    uintptr_t start, end;
};

struct ranges {
    size_t count, capacity;
    struct range at[];
};

static WF_STATE struct {
    struct wf_lock lock;
    uint32_t version; /* odd during a change */
    struct ranges *ranges;
} shared;

/* The first range that ends after `address`, or one past the last. */
static size_t search(const struct ranges *ranges, uintptr_t address) {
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

/* The first range that overlaps [start, end), or an empty one. */
static struct range first_overlap(uintptr_t start, uintptr_t end) {
    for (unsigned round = 0;; wf_backoff(&round)) {
        uint32_t version = wf_load_acquire(&shared.version);
        const struct ranges *ranges = wf_load_acquire(&shared.ranges);
        struct range found = {0};
        size_t index = ranges ? search(ranges, start) : 0;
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

static struct ranges *with_room_locked(size_t needed) {
    struct ranges *old = shared.ranges;
    size_t count = old ? old->count : 0;
    if (old && needed <= old->capacity) return old;
    size_t size = wf_round_up(sizeof *old + 2 * needed * sizeof(struct range), WF_PAGE);
    struct ranges *ranges = wf_pages_map(size);
    if (!ranges) return NULL;
    ranges->count = count;
    ranges->capacity = (size - sizeof *ranges) / sizeof(struct range);
    if (old) __builtin_memcpy(ranges->at, old->at, count * sizeof(struct range));
    wf_store_release(&shared.ranges, ranges);
    return ranges;
}

static bool replace_locked(uintptr_t start, uintptr_t end, bool is_shared) {
    struct ranges *ranges = with_room_locked(0);
    if (!ranges) return false;
    size_t first = search(ranges, start), after = first, count = 0;
    while (after < ranges->count && ranges->at[after].start < end) after++;
    struct range pieces[3];
    if (first < after && ranges->at[first].start < start)
        pieces[count++] = (struct range){ranges->at[first].start, start};
    if (is_shared) pieces[count++] = (struct range){start, end};
    if (first < after && ranges->at[after - 1].end > end)
        pieces[count++] = (struct range){end, ranges->at[after - 1].end};
    size_t total = ranges->count + count - (after - first);
    if (!(ranges = with_room_locked(total))) return false;

    wf_add(&shared.version, 1);
    __builtin_memmove(&ranges->at[first + count], &ranges->at[after],
                      (ranges->count - after) * sizeof(struct range));
    __builtin_memcpy(&ranges->at[first], pieces, count * sizeof(struct range));
    wf_store(&ranges->count, total);
    wf_add(&shared.version, 1);
    return true;
}

static bool replace(uintptr_t start, uintptr_t end, bool is_shared) {
    wf_lock(&shared.lock, WF_RANK_SHARED_MEMORY);
    bool done = replace_locked(start, end, is_shared);
    wf_unlock(&shared.lock, WF_RANK_SHARED_MEMORY);
    return done;
}

bool wf_shared_add(uintptr_t start, uintptr_t end) {
    return replace(start, end, true);
}

void wf_shared_remove(uintptr_t start, uintptr_t end) {
    if (start < end && first_overlap(start, end).end) replace(start, end, false);
}

static void note_mapping(const char *line, void *complete) {
    uint64_t start, end;
    const char *at = wf_parse(line, 16, &start);
    if (at && *at == '-' && (at = wf_parse(at + 1, 16, &end)) && at[0] == ' ' && at[4] == 's')
        *(bool *)complete &= wf_shared_add(start, end);
}

bool wf_shared_memory_init(void) {
    bool complete = replace(0, 0, false);
    return wf_each_line("/proc/self/maps", note_mapping, &complete) == 0 && complete;
}
