/* The Ps' timer heaps, and who wakes up for them.
 *
 * A P that keeps switching runs its own timers. Otherwise the M that blocks on the poller does,
 * or failing that sysmon; wf_timers_cover tells whichever it is.
 *
 * A timer only ends its G's park, by claiming the G like any other waker. It is taken from the heap
 * before that, so a G that has been woken otherwise may find its next park ended too. */
#ifndef WF_TIME_TIMERS_H
#define WF_TIME_TIMERS_H

#include "runtime/core/types.h"

/* Starts g's timer in p's heap, for a time on the monotonic clock. False if there is no memory. */
bool wf_timer_start(struct wf_p *p, struct wf_g *g, int64_t when);

/* False if it has fired. */
bool wf_timer_stop(struct wf_p *p, struct wf_g *g);

/* Claims the Gs whose timers are due. Any task that is at work may do this for any P. */
void wf_timers_expire(struct wf_p *p, int64_t now, struct wf_list *claimed);

/* Of all Ps, or WF_NEVER. A hint. */
int64_t wf_timers_earliest(void);

/* Makes sure that some task wakes up for a timer which its own P may not see to. */
void wf_timers_cover(int64_t when);

/* Has sysmon told when the real-time clock is next set. */
void wf_timers_watch_clock(void);

#endif
