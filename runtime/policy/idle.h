/* An M whose P has run dry: stealing, spinning, and going to sleep.
 *
 * Whoever makes work that should not wait publishes it, fences, and wakes an M unless one is
 * spinning. A spinner that gives up releases its P, stops counting as one, fences, and looks
 * again. So either the spinner sees the work, or the maker sees no spinner and an idle P. */
#ifndef WF_POLICY_IDLE_H
#define WF_POLICY_IDLE_H

#include "runtime/core/types.h"

/* All that an M does on its own stack, from its first note to its end. */
void wf_m_schedule(struct wf_m *m);

/* The same for the leader, whose M is the argument. */
void wf_leader_run(void *m);

/* A G from a random P that has more than it needs, or NULL. */
struct wf_g *wf_steal_surplus(struct wf_m *m);

#endif
