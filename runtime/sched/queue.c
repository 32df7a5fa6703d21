#include "runtime/sched/queue.h"

#include "runtime/core/doorbell.h"
#include "runtime/core/tuning.h"
#include "runtime/sched/procs.h"

void wf_queue_overflow(struct wf_p *p, struct wf_g *g) {
    /* Taken one at a time, since a batch buffer would not fit on the smallest thread stacks. */
    struct wf_list half = {0};
    for (struct wf_g *old; half.length < WF_RUNQ_BATCH && (old = wf_runq_get(&p->runq));)
        wf_list_push(&half, &old->link);
    wf_runq_put(&p->runq, g);
    wf_lock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    wf_list_append(&wf_sched.woken, &half);
    wf_unlock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
}

struct wf_g *wf_take_woken(struct wf_p *p) {
    if (!wf_load(&wf_sched.woken.length)) return NULL;
    wf_lock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    struct wf_g *first = wf_g_pop(&wf_sched.woken);
    int64_t share = wf_min(wf_sched.woken.length / wf_load(&wf_sched.procs),
                           WF_RUNQ_BATCH * 3 / 2 - (int64_t)wf_runq_length(&p->runq));
    for (; share > 0; share--) wf_runq_put(&p->runq, wf_g_pop(&wf_sched.woken));
    wf_unlock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    return first;
}

void wf_inject(struct wf_m *self, struct wf_list *claimed) {
    struct wf_list unbound = {0};
    for (struct wf_g *g; (g = wf_g_pop(claimed));)
        if (!wf_sent_to_own_m(self, g)) wf_list_push(&unbound, &g->link);
    if (!unbound.head) return;
    wf_lock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    wf_list_append(&wf_sched.woken, &unbound);
    wf_unlock(&wf_sched.queue_lock, WF_RANK_GLOBAL_QUEUE);
    wf_fence(); /* as in wf_queue_hog */
    if (wf_any_idle_p())
        wf_wake_p(self);
    else if (self != wf_sched.sysmon && wf_all_ps_hogged(wf_stamp()))
        wf_sysmon_by(wf_now() + WF_LIGHT_RUN_NS);
    wf_sysmon_watch();
}
