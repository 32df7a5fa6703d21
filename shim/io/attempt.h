/* A blocking call on one descriptor, made as tries that do not block with parks between them.
 * O_NONBLOCK is never touched: other processes share it. */
#ifndef WF_IO_ATTEMPT_H
#define WF_IO_ATTEMPT_H

#include "shim/core/calls.h"
#include "shim/io/descriptor.h"
#include "shim/signal/signal.h"

struct wf_attempt {
    struct wf_thread *thread;
    struct wf_call *call;
    struct wf_descriptor *descriptor;
    /* Returns the call's result, -EAGAIN to wait, or -EOPNOTSUPP if it cannot be tried. */
    long (*try_once)(struct wf_attempt *attempt, int fd);
    enum wf_direction direction;
    bool sees_signals; /* its result may depend on the thread's pending signals */
    bool has_deadline; /* else the descriptor's own mode and timeout apply */
    bool always_pass;  /* others may be waiting for this G's try to end */
    struct wf_deadline deadline;
    struct wf_file *pinned;
};

/* Whether calls of this thread's on this descriptor may park. */
static inline bool wf_may_park(const struct wf_thread *thread,
                               const struct wf_descriptor *descriptor) {
    return descriptor && !wf_load(&thread->g.bound) && !wf_is_filtered(thread);
}

/* Returns the result of a try, -EAGAIN at the timeout, an interruption, or -EOPNOTSUPP if the
 * caller must make the call in the kernel after all, on call->arg[0]. */
long wf_attempt_run(struct wf_attempt *attempt);

/* For a try that is about to make a call that may block after all. */
void wf_attempt_unpin(struct wf_attempt *attempt);

/* Brackets a wait that a thread-directed signal should end, even a blocked one. False if one has
 * come since wf_signals_held returned `held`. */
static inline bool wf_polling_begin(struct wf_thread *thread, uint64_t held) {
    wf_store_fenced(&thread->signals.polling, true);
    return wf_signals_held(thread) == held;
}

static inline void wf_polling_end(struct wf_thread *thread) {
    wf_store(&thread->signals.polling, false);
}

#endif
