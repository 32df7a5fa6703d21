#include "runtime/mem/guard.h"

#include "runtime/base/text.h"
#include "runtime/mem/pages.h"

#define DEFAULT_MAX_MAP_COUNT 65530
#define SPARE_MAPPINGS 2048 /* for all else that the process maps */

static WF_STATE struct {
    uint32_t plain; /* atomic: each such guard and its stack are two mappings */
    uint32_t most;  /* atomic; 0 until it is known */
    bool crowded;   /* atomic */
} guards;

static void count_locked(struct wf_guard *guard, bool counted) {
    if (guard->counted != counted) wf_add(&guards.plain, counted ? 1 : -1);
    guard->counted = counted;
}

static bool remove_part(char *base, size_t from, size_t to, bool is_marker) {
    return from >= to || !(is_marker ? wf_sys(madvise, base + from, to - from, MADV_GUARD_REMOVE)
                                     : wf_sys(mprotect, base + from, to - from, WF_READ_WRITE));
}

/* The old guard goes last, so that the stack is never without. */
static bool set_locked(struct wf_guard *guard, char *base, size_t size, enum wf_guard_kind kind) {
    bool marker = kind == WF_GUARD_MARKER || (kind == WF_GUARD_ANY && wf_guards_are_crowded());
    size_t old_marker = guard->is_marker ? guard->size : 0, old_plain = guard->size - old_marker;
    if (marker && size > old_marker && wf_sys(madvise, base, size, MADV_GUARD_INSTALL)) {
        if (kind == WF_GUARD_MARKER) return false;
        marker = false;
    }
    if (!marker && size > old_plain && wf_sys(mprotect, base, size, PROT_NONE)) return false;
    if (!remove_part(base, marker == guard->is_marker ? size : 0, guard->size, guard->is_marker)) {
        if (marker) remove_part(base, old_marker, size, true);
        return false;
    }
    guard->size = (uint32_t)size;
    guard->is_marker = marker;
    count_locked(guard, size && !marker);
    return true;
}

bool wf_guard_set(struct wf_guard *guard, char *base, size_t size, enum wf_guard_kind kind) {
    wf_lock(&guard->lock, WF_RANK_POOL_SHARD);
    bool done = set_locked(guard, base, size, kind);
    if (done || kind == WF_GUARD_PLAIN) guard->wanted = (uint8_t)kind;
    wf_unlock(&guard->lock, WF_RANK_POOL_SHARD);
    return done;
}

void wf_guard_close(struct wf_guard *guard, char *base, size_t size) {
    wf_lock(&guard->lock, WF_RANK_POOL_SHARD);
    if (guard->counted && set_locked(guard, base, size, WF_GUARD_PLAIN)) count_locked(guard, false);
    wf_unlock(&guard->lock, WF_RANK_POOL_SHARD);
}

void wf_guard_forget(struct wf_guard *guard) {
    wf_lock(&guard->lock, WF_RANK_POOL_SHARD);
    count_locked(guard, false);
    guard->size = 0;
    guard->wanted = WF_GUARD_ANY;
    wf_unlock(&guard->lock, WF_RANK_POOL_SHARD);
}

static uint32_t most_guards(uint64_t max_map_count) {
    return (uint32_t)wf_max(((int64_t)max_map_count - SPARE_MAPPINGS) / 2, 1);
}

/* The setting is read only once it matters. A lower one shows when the kernel refuses a guard. */
bool wf_guards_are_many(void) {
    uint32_t plain = wf_load(&guards.plain);
    if (wf_likely(plain < most_guards(DEFAULT_MAX_MAP_COUNT))) return false;
    if (!wf_load(&guards.most)) {
        uint64_t limit;
        bool known = wf_file_field("/proc/sys/vm/max_map_count", "", 10, &limit);
        wf_store(&guards.most, most_guards(known ? limit : DEFAULT_MAX_MAP_COUNT));
    }
    return plain >= wf_load(&guards.most);
}

bool wf_guards_crowd(void) {
    return !wf_guards_are_crowded() && !wf_swap(&guards.crowded, true);
}

bool wf_guards_are_crowded(void) {
    return wf_load(&guards.crowded);
}

/* Whoever sets a guard after this has had its lock sees that the process is crowded. */
void wf_guard_compact(struct wf_guard *guard, char *base) {
    wf_lock(&guard->lock, WF_RANK_POOL_SHARD);
    if (guard->counted && guard->wanted == WF_GUARD_ANY)
        set_locked(guard, base, guard->size, WF_GUARD_MARKER);
    wf_unlock(&guard->lock, WF_RANK_POOL_SHARD);
}
