/* A blocking call on one descriptor, made as tries that do not block with parks between them.
 * O_NONBLOCK is never touched: other processes share it.
 *
 * The first try uses the program's number as it is. If the number turns out to have changed by the
 * time the G would join its file, the call is made in the kernel, as if it had begun that much
 * later. A call whose first try may leave it half done joins beforehand. */
#ifndef WF_IO_ATTEMPT_H
#define WF_IO_ATTEMPT_H

#include "shim/core/arguments.h"
#include "shim/io/file.h"
#include "shim/signal/signal.h"

struct wf_attempt;
typedef long wf_attempt_step(struct wf_attempt *attempt, int fd);

struct wf_attempt {
    struct wf_thread *thread;
    const struct wf_call *call;
    struct wf_descriptor *descriptor;
    /* Returns the call's result, -EAGAIN to wait, or a refusal. */
    wf_attempt_step *try_once;
    /* Makes what is left of the call, in the form that the program gave it. */
    wf_attempt_step *in_kernel;
    enum wf_kind kind;
    enum wf_direction direction;
    bool sees_signals; /* its result may depend on the thread's pending signals */
    bool has_deadline; /* else the descriptor's own mode and timeout apply */
    bool joins_first;
    bool begun;      /* set by a try that has done part of the call */
    bool progressed; /* likewise, but cleared before each try */
    bool waited;
    bool pinned;
    struct wf_deadline deadline;
    struct wf_file *file; /* once it has joined */
};

/* A result that sends the call to the kernel. A seccomp filter gives weft's own calls the second.
 */
static inline bool wf_is_refusal(long result) {
    return result == -EOPNOTSUPP || result == -ENOSYS;
}

static inline bool wf_may_park(const struct wf_thread *thread) {
    return !wf_load(&thread->g.bound) && !wf_is_filtered(thread);
}

/* Returns the result of a try or of the kernel, -EAGAIN at the timeout, or an interruption. */
long wf_attempt_run(struct wf_attempt *attempt);

/* For a try of an attempt that has joined: ends it with a step that may block. */
long wf_attempt_block(struct wf_attempt *attempt, wf_attempt_step *step);

/* The program's call, unchanged but for the number. */
static inline struct wf_call wf_attempt_call(const struct wf_attempt *attempt, int fd) {
    struct wf_call call = *attempt->call;
    call.arg[0] = fd;
    return call;
}

/* Passes that to the kernel. */
wf_attempt_step wf_attempt_forward;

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
