/* Keeping a P whose local queue never empties fair to everything else: its ring, its timers, the
 * poller, the global queue and other Ps. */
#ifndef WF_POLICY_FAIRNESS_H
#define WF_POLICY_FAIRNESS_H

#include "runtime/core/types.h"

/* Due at p->check_at. May return a G that should run before those in the local queue. */
struct wf_g *wf_look_around(struct wf_m *m, struct wf_p *p, int64_t now);

/* Whether m's G would keep another waiting by running on. May queue Gs. */
bool wf_others_want_a_turn(struct wf_m *m);

/* For a P that has nothing else queued and yet does not go idle: a G that has input, or NULL. */
struct wf_g *wf_take_polled(struct wf_m *m, int64_t now);

#endif
