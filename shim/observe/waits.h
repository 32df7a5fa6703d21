/* What a parked thread waits for, and for whom. sysmon and the weft command share this code. */
#ifndef WF_OBSERVE_WAITS_H
#define WF_OBSERVE_WAITS_H

#include "runtime/park/wait.h"
#include "shim/core/thread.h"

/* Copies from the program's memory. False if it is not there. */
typedef bool wf_peek(void *to, uintptr_t from, size_t size);

struct wf_wait {
    enum wf_wait_kind kind;
    uintptr_t object;
    int holder; /* the tid that has the lock or is being joined, or 0 */
};

/* Whether it is parked in the wait table under one key, and not in wf_sleep. `g` may be a copy of
 * the G at `address`. */
static inline bool wf_waits_in_table(const struct wf_g *g, uintptr_t address) {
    uintptr_t lock = (uintptr_t)wf_load(&g->parked_on);
    return lock && lock != address + offsetof(struct wf_g, lock);
}

/* Whether it has parked without a deadline. Loads made afterwards see g->since for this park. */
static inline bool wf_parked_for_good(const struct wf_g *g) {
    if (!wf_load_acquire(&g->parked_on)) return false;
    bool off_cpu = !wf_load_acquire(&g->on_cpu);
    uint8_t park = wf_load_acquire(&g->park);
    return park == WF_PARK_IN_PLACE || (off_cpu && park == WF_PARK_USUAL);
}

static inline enum wf_wait_kind wf_kind_of_wait(uint64_t wait) {
    return (enum wf_wait_kind)(wait >> WF_WAIT_KIND_SHIFT);
}

/* Whether wf_describe_wait could find a holder for this g->wait. */
bool wf_wait_may_have_holder(uint64_t wait);

/* For a thread that waits in the table. `frame_offset` is as in the view. */
struct wf_wait wf_describe_wait(const struct wf_thread *thread, intptr_t frame_offset,
                                wf_peek *peek);

#endif
