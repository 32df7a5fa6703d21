/* Passing Ps between Ms and the idle list.
 *
 *   idle    -> held      an M takes it from the list for itself, or for an M that it wakes
 *   held    -> idle      its M, when it has found no work
 *   held    -> held      its M before a slow call, or sysmon during one, gives it to another M
 *   idle    -> retired   whoever lists it as idle while there are more Ps than are wanted
 *
 * Whoever has taken a P out of the list, or won an M's state word (task/kick.h), is its only owner.
 * An M that is woken with a P counts as spinning from the start, and only one is woken at a time:
 * it wakes the next if it finds work. */
#ifndef WF_SCHED_PROCS_H
#define WF_SCHED_PROCS_H

#include "runtime/core/types.h"

/* Gives the calling M an idle P. False if there is none, or the M is dedicated. */
bool wf_p_acquire(struct wf_m *m);

/* Lists the calling M's P as idle. Ends with a full fence. */
void wf_p_release(struct wf_m *m);

/* For the owner of a P that no M runs: has another M run it, or lists it as idle. */
void wf_p_hand_off(struct wf_m *self, struct wf_p *p);

/* Sets an M to work on an idle P, unless one is looking for work already. May make an M. */
void wf_wake_p(struct wf_m *self);

/* The M stops running a G without a P. */
static inline void wf_not_loose(struct wf_m *m) {
    if (wf_likely(!m->loose)) return;
    m->loose = false;
    wf_company_leave();
}

/* Whether p switches so often that it will soon see to timers and the poller. A hint. */
bool wf_p_attentive(const struct wf_p *p, int64_t now);

/* Whether it may not switch again unless it is made to. An idle P counts, having nobody on it. */
bool wf_p_hogged(const struct wf_p *p, int64_t now);
bool wf_all_ps_hogged(int64_t now);

/* Under wf_sched.lock: aims at so many Ps for the program, and so many spare. False if memory is
 * short. */
bool wf_ps_resize_locked(unsigned asked, unsigned spare);

/* For sysmon: sets the number of spare Ps, which stand in for those whose Ms are stalled. */
void wf_set_spare_ps(struct wf_m *sysmon, unsigned count);

#endif
