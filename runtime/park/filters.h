/* Ms that a seccomp filter of the program's has killed.
 *
 * Only the program's own calls can do that (see shim/seccomp/amend.c), and an M that is making one
 * holds no lock. So nothing is lost but the M itself: sysmon takes its P back as from any call that
 * never returns, and starts its G afresh on another M, only to exit as the thread natively would.
 */
#ifndef WF_PARK_FILTERS_H
#define WF_PARK_FILTERS_H

#include "runtime/core/types.h"

/* Says that the program has a seccomp filter. A G whose M it kills gets WF_ATTEND_END. */
void wf_expect_killed_ms(void);

/* For sysmon, now and then from that time on. */
void wf_ms_call_roll(struct wf_m *sysmon);

#endif
