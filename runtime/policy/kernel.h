/* A G in a system call that may block.
 *
 * Its M keeps the P, since most calls return at once, and sysmon retakes the P if this one does
 * not. The G remembers that, and next time gives the P away first. When it comes back and no P is
 * idle, it runs on for a while without one: a thread that goes from one short wait to the next
 * then keeps its M and costs what it does natively, where queueing for a P would add two context
 * switches to each wait.
 *
 * sysmon misses waits of a fraction of a millisecond, which would each leave a CPU idle. So some
 * calls are timed, and one that has blocked is noted with its first argument for all Gs. */
#ifndef WF_POLICY_KERNEL_H
#define WF_POLICY_KERNEL_H

#include "runtime/core/types.h"

/* Makes the call while other Gs go on. `slow` gives the P away at once. If weft itself cut the
 * call short, returns -WF_ERESTARTSYS or -WF_ERESTARTNOINTR, or -EINTR and sets *kicked. */
long wf_kernel_call(struct wf_g *g, const struct wf_call *call, bool slow, bool *kicked);

/* Brackets code that must be free of kicks and may block, for calls with special needs. */
void wf_kernel_enter(struct wf_g *g);
void wf_kernel_leave(struct wf_g *g);

#endif
