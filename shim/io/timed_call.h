/* A call that waits for readiness, with a timeout among its arguments and perhaps a signal mask.
 * Tries and brief waits are the program's own call with another timeout, so that a seccomp filter
 * which arrives meanwhile meets no call that the program does not make. */
#ifndef WF_IO_TIMED_CALL_H
#define WF_IO_TIMED_CALL_H

#include "shim/io/attempt.h"

enum wf_timeout_form {
    WF_IN_MILLISECONDS,
    WF_IN_TIMESPEC,
    WF_IN_TIMESPEC_LEFT, /* the kernel writes back the time that is left */
    WF_IN_TIMEVAL_LEFT,
};

struct wf_timeout {
    int index; /* of the argument */
    enum wf_timeout_form form;
    struct wf_deadline deadline; /* 0 for a call that does not wait */
};

/* Sets the deadline. Returns 0 or -errno. */
long wf_timeout_read(struct wf_timeout *timeout, const struct wf_call *call);

/* Writes back the time that is left, if the call does that. */
void wf_timeout_count_down(const struct wf_timeout *timeout, const struct wf_call *call);

/* Makes the call with a timeout of 0. */
long wf_timed_try(struct wf_thread *thread, struct wf_call call, const struct wf_timeout *timeout);

/* Blocks in the kernel for that long at most. */
long wf_timed_block(struct wf_thread *thread, struct wf_call call, const struct wf_timeout *timeout,
                    int64_t ns);

/* Blocks in the kernel until the deadline. */
long wf_timed_forward(struct wf_thread *thread, struct wf_call call,
                      const struct wf_timeout *timeout);

/* Take the signal mask out of the call, until wf_with_mask_restored. The second is for a call
 * whose sixth argument points at the set's address and size. Both return 0 or -errno. */
long wf_borrow_mask(struct wf_thread *thread, long *set, long size);
long wf_borrow_packed_mask(struct wf_thread *thread, struct wf_call *call);

/* A handler that is due although the call succeeded still runs under the temporary mask. */
static inline long wf_with_mask_restored(struct wf_thread *thread, long result) {
    if (!thread->delivery->ready) wf_mask_restore(thread);
    return result;
}

#endif
