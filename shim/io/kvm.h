/* The signal mask of a virtual CPU. It is in force during KVM_RUN alone, so a signal that it lets
 * in ends the run, and then stays pending if the thread's own mask blocks it. The kernel would
 * apply it to the M, which does not hold the thread's signals, so weft keeps it instead. */
#ifndef WF_IO_KVM_H
#define WF_IO_KVM_H

#include "shim/core/thread.h"

/* Makes an ioctl that sets or uses such a mask. False if it is not one. */
bool wf_kvm_call(struct wf_thread *thread, struct wf_call *call, long *result);

#endif
