/* io_uring. The kernel completes requests in the task that submitted them, and cancels them if it
 * ends. It also remembers which task made a ring for a single issuer, or registered a ring's
 * descriptor. So nearly every call binds the thread. */
#include "runtime/core/current.h"
#include "runtime/park/bind.h"
#include "shim/io/calls.h"
#include "shim/io/timed_call.h"
#include "shim/signal/signal.h"

#include <linux/io_uring.h>

#ifndef IORING_ENTER_EXT_ARG_REG
#define IORING_ENTER_EXT_ARG_REG (1U << 6)
#endif

static bool leaves_no_trace_in_task(const struct wf_call *call) {
    uint32_t flags;
    if (call->nr == SYS_io_uring_register) return (int)call->arg[1] == IORING_REGISTER_PROBE;
    return call->nr == SYS_io_uring_setup &&
           wf_user_load32(&((struct io_uring_params *)call->arg[1])->flags, &flags) &&
           !(flags & IORING_SETUP_SINGLE_ISSUER);
}

static bool bind_for(struct wf_thread *thread, const struct wf_call *call) {
    return wf_on_own_m(&thread->g) || leaves_no_trace_in_task(call) ||
           wf_bind(&thread->g, &thread->g, WF_BOUND_TASK);
}

long wf_call_io_uring(struct wf_thread *thread, struct wf_call *call) {
    return bind_for(thread, call) ? wf_forward(thread, call) : -ENOMEM;
}

/* Takes the wait's signal mask out of the call, and makes it the thread's. A mask that the kernel
 * would refuse stays where it is. *copy is storage for the call. */
static void borrow_mask(struct wf_thread *thread, struct wf_call *call,
                        struct io_uring_getevents_arg *copy) {
    long *arg = call->arg;
    if (!(arg[3] & IORING_ENTER_GETEVENTS) || arg[3] & IORING_ENTER_EXT_ARG_REG || !arg[4]) return;
    if (!(arg[3] & IORING_ENTER_EXT_ARG)) {
        if (!wf_mask_borrow(thread, (void *)arg[4], arg[5])) arg[4] = 0;
    } else if (arg[5] == sizeof *copy && wf_user_copy(copy, (void *)arg[4], sizeof *copy) &&
               copy->sigmask && !wf_mask_borrow(thread, (void *)copy->sigmask, copy->sigmask_sz)) {
        copy->sigmask = 0;
        arg[4] = (long)copy;
    }
}

long wf_call_io_uring_enter(struct wf_thread *thread, struct wf_call *call) {
    if (!bind_for(thread, call)) return -ENOMEM;
    struct io_uring_getevents_arg copy;
    borrow_mask(thread, call, &copy);
    long result = wf_forward(thread, call);
    /* The temporary mask has let a signal in. Natively that ends the wait, but not the submitting.
     */
    if (result == -WF_ERESTARTNOINTR && thread->delivery->restore_mask) {
        call->arg[2] = 0;
        result = wf_syscall_for_program(call) ?: -EINTR;
    }
    return wf_with_mask_restored(thread, result);
}
