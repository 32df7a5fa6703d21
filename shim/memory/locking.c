#include "shim/memory/locking.h"

#include "runtime/base/text.h"
#include "runtime/mem/ranges.h"
#include "runtime/mem/stack.h"
#include "runtime/policy/kernel.h"
#include "shim/memory/calls.h"
#include "shim/signal/signal.h"

#include <Zydis/Decoder.h>
#include <dlfcn.h>
#include <sys/resource.h>

#define FIRST_CAPACITY 1000
#define MOST_ROUNDS 4 /* while other threads keep unmapping what is about to be locked */

/* The libraries that only weft brings in. No writes after the constructor. */
static struct wf_range libraries[2];

__attribute__((constructor)) static void find_libraries(void) {
    void *inside[] = {(void *)find_libraries, (void *)ZydisDecoderInit};
    struct dl_find_object found;
    for (size_t i = 0; i < wf_count(libraries) && !_dl_find_object(inside[i], &found); i++)
        libraries[i] = (struct wf_range){(uintptr_t)found.dlfo_map_start,
                                         wf_round_up((uintptr_t)found.dlfo_map_end, WF_PAGE)};
}

/* In bytes. Only the kernel knows who is exempt, so it is asked to lock a little too much. */
static uint64_t binding_limit(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    wf_sys(prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    if (limit.rlim_cur >= 1UL << WF_USER_ADDRESS_BITS) return RLIM_INFINITY;
    size_t size = limit.rlim_cur + WF_PAGE;
    long probe = wf_sys(mmap, NULL, size, PROT_NONE, WF_MAP_FLAGS | MAP_LOCKED, -1, 0);
    if (!wf_failed(probe)) wf_sys(munmap, probe, size);
    return probe == -EAGAIN || probe == -EPERM ? limit.rlim_cur : RLIM_INFINITY;
}

/* They are locked like any others, unless that takes room from the program. */
static void unlock_libraries(void) {
    for (size_t i = 0; i < wf_count(libraries); i++)
        wf_sys(munlock, libraries[i].start, libraries[i].end - libraries[i].start);
}

static void add_mapping(const char *line, void *ranges) {
    struct wf_range range;
    if (wf_range_parse(line, &range) && (intptr_t)range.start >= 0 /* not the vsyscall page */ &&
        wf_ranges_have_room(ranges))
        wf_ranges_change(ranges, range, true);
}

static void leave_out(struct wf_range range, void *ranges) {
    if (wf_ranges_have_room(ranges)) wf_ranges_change(ranges, range, false);
}

/* The program's mappings, or NULL. A set that gets full stays so, and is made again. */
static struct wf_ranges *survey(bool with_libraries) {
    for (size_t capacity = FIRST_CAPACITY;; capacity *= 4) {
        struct wf_ranges *ranges = wf_ranges_copy(NULL, capacity);
        if (!ranges) return NULL;
        long error = wf_each_line("/proc/self/maps", add_mapping, ranges);
        wf_pages_each(leave_out, ranges);
        for (size_t i = 0; !with_libraries && i < wf_count(libraries); i++)
            leave_out(libraries[i], ranges);
        if (!error && wf_ranges_have_room(ranges)) return ranges;
        wf_ranges_free(ranges);
        if (error) return NULL;
    }
}

static uint64_t total_size(const struct wf_ranges *ranges) {
    uint64_t total = 0;
    for (size_t i = 0; i < ranges->count; i++) total += ranges->at[i].end - ranges->at[i].start;
    return total;
}

/* Returns 0, -ENOSYS, or -EAGAIN if locking stopped at a hole that has opened since the survey.
 * Like the kernel, it does not mind memory that cannot be made resident. */
static long lock_ranges(const struct wf_ranges *ranges, int flags) {
    long result = 0;
    for (const struct wf_range *range = ranges->at; range < ranges->at + ranges->count; range++) {
        size_t size = range->end - range->start;
        long error = wf_sys(mlock2, range->start, size, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
        if (error == -ENOSYS || error == -EPERM) return -ENOSYS;
        if (error && wf_sys(msync, range->start, size, MS_ASYNC) == -ENOMEM) result = -EAGAIN;
    }
    return result;
}

/* Only munlockall can end MCL_FUTURE without locking everything. */
static long set_future(int flags) {
    if (!(flags & MCL_FUTURE)) return wf_pages_future_is_locked() ? wf_sys(munlockall) : 0;
    wf_pages_avoid_locking();
    return wf_sys(mlockall, flags & ~MCL_CURRENT);
}

/* -ENOSYS if the kernel must do it after all. The future comes first, so that a mapping which
 * another thread makes meanwhile is either locked as it is made or found by the next survey. */
static long lock_current(int flags) {
    uint64_t limit = binding_limit();
    if (!limit) return -EPERM;
    struct wf_ranges *ranges = survey(limit == RLIM_INFINITY);
    if (!ranges) return -ENOSYS;
    bool fits = total_size(ranges) <= limit;
    wf_ranges_free(ranges);
    long error = fits ? set_future(flags) : -ENOMEM;
    if (error) return error;
    if (limit != RLIM_INFINITY) unlock_libraries();
    error = -EAGAIN;
    for (int round = 0; error == -EAGAIN && round < MOST_ROUNDS; round++) {
        if (!(ranges = survey(limit == RLIM_INFINITY))) return -ENOSYS;
        error = lock_ranges(ranges, flags);
        wf_ranges_free(ranges);
    }
    return error == -EAGAIN ? 0 : error;
}

static bool locks_current(int flags) {
    return (flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT;
}

long wf_call_mlockall(struct wf_thread *thread, struct wf_call *call) {
    int flags = (int)call->arg[0];
    /* A call with no flags does nothing, but meets a filter that forbids mlockall. */
    long result = wf_forward(thread, &(struct wf_call){.nr = SYS_mlockall});
    if (result != -EINVAL) return result;
    wf_stacks_stop_pooling();
    if (locks_current(flags)) {
        wf_kernel_enter(&thread->g);
        result = lock_current(flags);
        wf_kernel_leave(&thread->g);
        if (result != -ENOSYS) return result;
    }
    wf_pages_avoid_locking();
    result = wf_forward(thread, call);
    wf_pages_avoid_locking();
    return result;
}

/* There is no gate before the first thread, nor in a fork child. The first has only weft's
 * libraries to leave out, and the second all that weft had mapped in its parent. */
int wf_lock_all_asleep(int flags, int (*next)(int)) {
    if (wf_pages_any() && flags & MCL_FUTURE) wf_pages_avoid_locking();
    if (!locks_current(flags)) return next(flags);
    int saved_errno = errno;
    long error = wf_pages_any() ? lock_current(flags) : -ENOSYS;
    if (error == -ENOSYS) {
        error = next(flags) ? -errno : 0;
        if (!error && binding_limit() != RLIM_INFINITY) unlock_libraries();
        if (error == -ENOMEM && !lock_current(flags)) error = 0;
    }
    errno = error ? (int)-error : saved_errno;
    return error ? -1 : 0;
}
