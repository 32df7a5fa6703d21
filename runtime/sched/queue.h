/* Where runnable Gs wait: in a P's own queue (core/runq.h), or in the global one.
 *
 * A G is in at most one queue, and whoever takes it out owns it. A bound G is in none: its M's note
 * stands for the queue.
 *
 * Whoever adds to the global queue fences and then looks for an idle P. An M that gives up its P
 * fences and then looks at the queue. So a G never waits there while every P is idle. */
#ifndef WF_SCHED_QUEUE_H
#define WF_SCHED_QUEUE_H

#include "runtime/core/state.h"
#include "runtime/trace/record.h"

/* Makes room for g by moving some of p's Gs to the global queue. */
void wf_queue_overflow(struct wf_p *p, struct wf_g *g);

/* These three are for the M that holds p. */
static inline void wf_queue_local(struct wf_p *p, struct wf_g *g) {
    if (wf_unlikely(!wf_runq_put(&p->runq, g))) wf_queue_overflow(p, g);
}

static inline void wf_demote_runnext(struct wf_p *p) {
    struct wf_g *g = wf_runq_swap_next(&p->runq, NULL);
    if (g) wf_queue_local(p, g);
}

static inline struct wf_g *wf_take_local(struct wf_p *p) {
    struct wf_g *g = wf_runq_swap_next(&p->runq, NULL);
    return g ? g : wf_runq_get(&p->runq);
}

/* Returns the first G of the global queue, or NULL, and moves p's share of the rest to p. */
struct wf_g *wf_take_woken(struct wf_p *p);

/* Empties a list of claimed Gs into the global queue, for a task that may have no P. */
void wf_inject(struct wf_m *self, struct wf_list *claimed);

/* Every woken G passes here once. True if it is bound, and so needs no queue. */
static inline bool wf_sent_to_own_m(const struct wf_m *self, struct wf_g *g) {
    WF_RECORD(ready, self, g);
    struct wf_m *bound = wf_load_acquire(&g->bound);
    if (wf_likely(!bound)) return false;
    wf_note_post(&bound->note);
    return true;
}

#endif
