#include "runtime/policy/hogs.h"

#include "runtime/core/doorbell.h"
#include "runtime/core/tuning.h"
#include "runtime/sched/procs.h"

/* How much longer than a P's own hogs others may wait, in sum, before it takes one over. */
#define MOST_UNFAIRNESS_NS (4 * WF_SLICE_NS)

void wf_queue_hog(struct wf_p *p, struct wf_g *g) {
    wf_lock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    wf_list_push(&p->hogs, &g->link);
    wf_store(&wf_sched.hogs, wf_sched.hogs + 1);
    wf_unlock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    wf_fence(); /* or a P that is going idle misses the G while we miss the P */
    wf_wake_p(g->m);
    wf_sysmon_watch();
}

static struct wf_p *another_with_hogs(struct wf_m *m) {
    for (uint32_t i = 0, first = wf_random(m) >> 1; i < wf_sched.config.procs; i++) {
        struct wf_p *p = wf_nth_p(first + i);
        if (p != m->p && p->hogs.head) return p;
    }
    return NULL;
}

static int64_t waits_since(const struct wf_p *p) {
    return wf_container(p->hogs.head, struct wf_g, link)->since;
}

static struct wf_p *choose_locked(struct wf_m *m, bool may_run_on) {
    struct wf_p *p = m->p, *other = another_with_hogs(m);
    if (!other) return p;
    if (!p->hogs.head && !may_run_on) return other;
    int64_t lead = (p->hogs.head ? waits_since(p) : wf_stamp()) - waits_since(other);
    p->unfairness = wf_max(p->unfairness + lead, 0);
    if (p->unfairness < MOST_UNFAIRNESS_NS) return p;
    p->unfairness = 0;
    return other;
}

struct wf_g *wf_take_hog(struct wf_m *m, bool may_run_on) {
    if (!wf_load(&wf_sched.hogs)) return NULL;
    wf_lock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    struct wf_g *g = wf_g_pop(&choose_locked(m, may_run_on)->hogs);
    if (g) wf_store(&wf_sched.hogs, wf_sched.hogs - 1);
    wf_unlock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    return g;
}
