#include "runtime/park/pollee.h"

#include "runtime/policy/ready.h"

enum wf_wake wf_pollee_wait(struct wf_g *g, struct wf_pollee *pollee, enum wf_direction direction,
                            uint32_t seen, struct wf_deadline deadline) {
    struct wf_waiter waiter;
    wf_wait_begin_for(&waiter, g, (uintptr_t)&pollee->events[direction], WF_FOR_DESCRIPTOR);
    waiter.bits = WF_TAKER;
    if (pollee->events[direction] == seen) return wf_wait(&waiter, deadline);
    wf_bucket_unlock(waiter.bucket);
    return WF_WOKEN;
}

void wf_pollee_pass(struct wf_m *self, struct wf_pollee *pollee, enum wf_direction direction) {
    struct wf_list claimed = {0};
    wf_pollee_announce(&pollee->events[direction], 1, false, &claimed);
    wf_ready_all(self, &claimed);
}

void wf_pollee_wake_all(struct wf_m *self, struct wf_pollee *pollee) {
    struct wf_list claimed = {0};
    wf_pollee_announce(&pollee->events[WF_INPUT], INT32_MAX, true, &claimed);
    wf_pollee_announce(&pollee->events[WF_OUTPUT], INT32_MAX, true, &claimed);
    wf_ready_all(self, &claimed);
}
