#include "runtime/policy/ready.h"

#include "runtime/core/doorbell.h"
#include "runtime/sched/procs.h"
#include "runtime/sched/queue.h"
#include "runtime/sched/switch.h"
#include "runtime/time/timers.h"

/* A queue that takes this long to run is worth sharing. */
#define BACKLOG_NS (10 * WF_US)
/* What a thread costs its maker while another CPU makes them too, under the same locks of glibc's.
 */
#define CONTENDED_CREATION_NS (3 * WF_US)

/* Invites a thief. Returns false if no P is idle. */
static bool offer(struct wf_m *m) {
    wf_store(&m->p->reserved, false);
    wf_store_fenced(&m->p->offered,
                    true); /* a spinner that gives up sees this, or we see it gone */
    if (!wf_any_idle_p()) return false;
    wf_wake_p(m);
    return true;
}

static WF_NOINLINE void waker_lingers(struct wf_m *m, struct wf_g *waker, const struct wf_g *g) {
    if (offer(m) || waker->linger < WF_LIGHT_RUN_NS || wf_load(&g->typical_run) > WF_LIGHT_RUN_NS)
        return;
    if (wf_stamp() - m->run_start < (waker->hog ? WF_MIN_RUN_NS : WF_HOG_NS)) return;
    wf_store(&m->preempt_run, m->run_start); /* a hog makes way for the light G that it woke */
    wf_or(&waker->frame.attention, WF_ATTEND_RESCHEDULE);
}

/* A G tends to wake the one that it woke last time, so in a pipeline the next two are known. */
static inline void follow_chain(struct wf_g *waker, struct wf_g *g) {
    if (!waker->newborn) wf_store(&waker->wakee, g);
    const struct wf_g *next = wf_load(&g->wakee);
    if (next == waker || !next) return;
    wf_prefetch_memory(next);
    __builtin_prefetch(wf_load(&next->wait_lock), 1);
    wf_prefetch_record(wf_load(&next->wakee));
}

static inline void after_waking(struct wf_m *m, struct wf_g *g) {
    struct wf_g *waker = m->g;
    if (wf_likely(waker)) {
        follow_chain(waker, g);
        if (!m->woke_at) /* the start of a short run is near enough, and saves reading the clock */
            wf_store(&m->woke_at,
                     waker->typical_run > WF_WAKE_COST_NS / 2 ? wf_stamp() : m->run_start);
        if (wf_unlikely(waker->linger > WF_WAKE_COST_NS)) waker_lingers(m, waker, g);
    }
    wf_sysmon_watch();
}

static inline void queue_next(struct wf_p *p, struct wf_g *g) {
    struct wf_g *displaced = wf_runq_swap_next(&p->runq, g);
    if (displaced) wf_queue_local(p, displaced);
}

void wf_ready(struct wf_m *self, struct wf_g *g) {
    if (wf_unlikely(!self || !self->p)) {
        struct wf_list one = {0};
        wf_list_push(&one, &g->link);
        wf_inject(self, &one);
    } else if (!wf_sent_to_own_m(self, g)) {
        queue_next(self->p, g);
        after_waking(self, g);
    }
}

void wf_queue_all(struct wf_m *m, struct wf_list *claimed) {
    struct wf_p *p = m->p;
    bool among_hogs = m->g && m->g->hog;
    for (struct wf_g *g; (g = wf_g_pop(claimed));) {
        if (wf_sent_to_own_m(m, g)) continue;
        if (among_hogs && g->typical_run < WF_LIGHT_RUN_NS && !wf_load(&p->runq.next))
            queue_next(p, g);
        else
            wf_queue_local(p, g);
        wf_sysmon_watch();
    }
}

void wf_ready_all(struct wf_m *self, struct wf_list *claimed) {
    if (!claimed->head) return;
    if (wf_unlikely(!self || !self->p)) {
        wf_inject(self, claimed);
        return;
    }
    struct wf_g *first = wf_g_pop(claimed);
    if (claimed->head) wf_queue_all(self, claimed);
    if (!wf_sent_to_own_m(self, first))
        queue_next(self->p, first);
    else if (!wf_runq_has_work(&self->p->runq))
        return;
    after_waking(self, first);
}

void wf_ready_new(struct wf_m *self, struct wf_g *g) {
    struct wf_p *p = self->p;
    if (g->typical_run < BACKLOG_NS) self->overhead += CONTENDED_CREATION_NS;
    /* A burst of threads that hardly run is over sooner on the CPU that has their memory. */
    if (!p || g->typical_run > WF_WAKE_COST_NS || !(self->woke_at || p->reserved) ||
        wf_load(&g->bound) || !wf_runq_has_work(&p->runq)) {
        wf_ready(self, g);
        return;
    }
    wf_store(&p->reserved, true);
    wf_store(&p->offered, false);
    wf_store(&self->woke_at, 0); /* so the next burst's first thread invites no thief either */
    self->g->linger = 0;
    WF_RECORD(ready, self, g);
    queue_next(p, g);
}

void wf_ready_contenders(struct wf_m *self, struct wf_list *claimed) {
    struct wf_p *p = self ? self->p : NULL;
    if (!p || (wf_runq_has_work(&p->runq) && !p->reserved)) {
        wf_ready_all(self, claimed);
        return;
    }
    wf_store(&p->reserved, true);
    wf_queue_all(self, claimed);
}

void wf_before_long_run(struct wf_m *m, const struct wf_g *g) {
    struct wf_p *p = m->p;
    bool heavy = g->typical_run > WF_LIGHT_RUN_NS;
    if (wf_any_idle_p()) {
        int64_t waiting = wf_runq_length(&p->runq) + !!wf_load(&p->runq.next) +
                          wf_load(&wf_sched.woken.length) + wf_load(&wf_sched.hogs);
        if (waiting && (g->typical_run > WF_WAKE_COST_NS || waiting * p->typical_run > BACKLOG_NS))
            offer(m);
        else if (heavy && wf_load(&wf_sched.poller_used) && !wf_load(&wf_sched.polling))
            wf_wake_p(m); /* to take over the poller */
    }
    if (g->hog || (heavy && wf_any_idle_p()))
        wf_timers_cover(wf_load(&wf_sched.polling) ? wf_load(&p->timer_next)
                                                   : wf_timers_earliest());
}

bool wf_others_running(const struct wf_g *g) {
    return g && g->m->p &&
           wf_load(&wf_sched.idle_ps.length) + wf_load(&wf_sched.spinning) + 1 <
               wf_load(&wf_sched.procs);
}
