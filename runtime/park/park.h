/* Parking a G, and ending its park from outside. wait/claim.h says why only one waker wins.
 *
 * An unbound G leaves its M to the next G, with its deadline in its P's heap. A bound G has nobody
 * to make way for, so its M sleeps on its note. */
#ifndef WF_PARK_PARK_H
#define WF_PARK_PARK_H

#include "runtime/base/clock.h"
#include "runtime/wait/claim.h"

/* Follows wf_park_commit, once the lock is released. Returns whether the deadline has passed. */
bool wf_park(struct wf_g *g, struct wf_deadline deadline);

/* Parks until another G calls wf_poke, unless one has since the last such wake-up. */
enum wf_wake wf_sleep(struct wf_g *g, struct wf_deadline deadline);

/* Sets WF_ATTEND_INTERRUPT in any G, and makes it notice: ends its park or its kernel call, or
 * sends it into the gate. */
void wf_interrupt(struct wf_m *self, struct wf_g *g);

/* Likewise, but only a park is ended: a G that runs, or is in the kernel, is left alone. Returns
 * whether that was enough to make it notice. */
bool wf_interrupt_park(struct wf_m *self, struct wf_g *g);

/* Answers WF_ATTEND_MAKE_WAY, for a call that was first called back `waited` ago. */
void wf_make_way(struct wf_g *g, int64_t waited);

/* Changes the number of Ps, to one from 1 to WF_MAX_PROCS, unless memory is short. Parks, unless it
 * is interrupted, until no more Ps than that are running. */
bool wf_set_procs(struct wf_g *g, unsigned procs);

#endif
