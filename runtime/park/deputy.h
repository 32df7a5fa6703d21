/* The deputy: a task at the process's own priority, which wakes threads for those far below it.
 *
 * The kernel may leave such a lowly thread without a CPU for seconds, and nothing lets an ordinary
 * user get it one. Half-way through a wake-up it would hold a lock, a G that it has claimed or a P
 * that it is handing out, and so hold up its betters. In the kernel a wake-up is never left half
 * done. So a lowly thread only publishes a request, with one atomic operation, and sleeps. */
#ifndef WF_PARK_DEPUTY_H
#define WF_PARK_DEPUTY_H

#include "runtime/core/types.h"

static inline bool wf_is_lowly(const struct wf_m *m) {
    return wf_unlikely(m && wf_load(&m->lowly));
}

/* For when the priority of a bound M may have changed. */
void wf_review_priority(struct wf_m *self, struct wf_m *m);

typedef int wf_waker(struct wf_m *self, uintptr_t key, int limit, uint32_t detail);

/* For a lowly M: has the deputy call `wake`, and returns its result. */
int wf_via_deputy(wf_waker *wake, uintptr_t key, int limit, uint32_t detail);

#endif
