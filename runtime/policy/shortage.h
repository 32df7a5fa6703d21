/* When the kernel refuses more Ms, as at RLIMIT_NPROC.
 *
 * If every M is blocked in a system call, a G that waits to run may be the very one that would end
 * those calls. So an M is called back. Its G sleeps for a while and then makes its call again,
 * which may displace another. Only the two Ms that blocked last are ever chosen: the other calls
 * stay undisturbed, and two calls that must meet each other, as on a FIFO, still can. */
#ifndef WF_POLICY_SHORTAGE_H
#define WF_POLICY_SHORTAGE_H

#include "runtime/core/types.h"

/* For sysmon, when it has failed to make an M. The chosen G gets WF_ATTEND_MAKE_WAY. */
void wf_call_back_an_m(struct wf_m *sysmon);

#endif
