/* Where a runnable G is queued, and whether that is worth waking an M.
 *
 * Go wakes an idle M for nearly every G that becomes runnable. That costs the waker microseconds,
 * and usually for nothing: it is about to block, and its own P would have run the G at once. So
 * each G learns how long it lingers after waking another, and how long it runs at a time, and
 * thieves are invited only when a G would otherwise wait longer than a wake-up takes. When the
 * guess is wrong, sysmon steps in within a tick, and the G learns from that run. */
#ifndef WF_POLICY_READY_H
#define WF_POLICY_READY_H

#include "runtime/core/tuning.h"
#include "runtime/core/types.h"

/* Queues a G that the caller has made or claimed, to run next. */
void wf_ready(struct wf_m *self, struct wf_g *g);

/* Likewise for a G that the caller has just made. */
void wf_ready_new(struct wf_m *self, struct wf_g *g);

/* Likewise for a list of them, which it empties. */
void wf_ready_all(struct wf_m *self, struct wf_list *claimed);

/* Likewise for Gs that would only fight the caller for a lock: no thief takes them until sysmon
 * finds that they have waited. */
void wf_ready_contenders(struct wf_m *self, struct wf_list *claimed);

/* Queues claimed Gs behind the others of m's P, and invites no thief. */
void wf_queue_all(struct wf_m *m, struct wf_list *claimed);

/* m is about to run a G that does not run briefly, so what its P has queued may need another M. */
void wf_before_long_run(struct wf_m *m, const struct wf_g *g);

/* `g` is any G. */
static inline bool wf_runs_briefly(const struct wf_g *g) {
    return wf_load(&g->typical_run) <= WF_FINE_RUN_NS;
}

/* Says that this much of the present run is no reason to give it a CPU of its own. */
static inline void wf_discount(struct wf_g *g, int64_t ns) {
    g->m->overhead += ns;
}

/* Whether its own P has other Gs to run. */
static inline bool wf_others_runnable(const struct wf_g *g) {
    return g->m->p && wf_runq_has_work(&g->m->p->runq);
}

/* Whether another P is running a G, which may be about to release a lock. `g` may be NULL. */
bool wf_others_running(const struct wf_g *g);

#endif
