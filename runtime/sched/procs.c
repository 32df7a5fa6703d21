#include "runtime/sched/procs.h"

#include "runtime/core/doorbell.h"
#include "runtime/core/tuning.h"
#include "runtime/mem/pages.h"
#include "runtime/sched/queue.h"
#include "runtime/task/machine.h"
#include "runtime/time/timers.h"

static struct wf_p *take_idle_p(void) {
    if (!wf_any_idle_p()) return NULL;
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    struct wf_link *link = wf_list_pop(&wf_sched.idle_ps);
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    return link ? wf_container(link, struct wf_p, idle_link) : NULL;
}

static void retire_excess_locked(void) {
    for (; wf_sched.excess_ps && wf_sched.idle_ps.head;
         wf_store(&wf_sched.excess_ps, wf_sched.excess_ps - 1)) {
        wf_list_push(&wf_sched.retired_ps, wf_list_pop(&wf_sched.idle_ps));
        wf_store(&wf_sched.procs, wf_sched.procs - 1);
    }
}

static void put_idle_p(struct wf_p *p) {
    wf_store(&p->m, NULL);
    wf_store(&p->offered, false);
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    wf_list_push_front(&wf_sched.idle_ps, &p->idle_link);
    retire_excess_locked();
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    wf_fence(); /* the caller's recheck sees new work, or its maker sees this P */
}

static void attach(struct wf_m *m, struct wf_p *p) {
    wf_store(&m->p, p);
    m->timer_p = p;
    m->shard = p->id;
    wf_store_fenced(&p->m, m); /* sysmon sees the P busy, or we see it resting */
    wf_sysmon_watch();
}

bool wf_p_acquire(struct wf_m *m) {
    struct wf_p *p = m->dedicated ? NULL : take_idle_p();
    if (!p) return false;
    attach(m, p);
    wf_not_loose(m);
    wf_not_solo(m);
    WF_RECORD(move, m, m->g);
    return true;
}

void wf_p_release(struct wf_m *m) {
    struct wf_p *p = m->p;
    struct wf_list left = {0}; /* only if the P is to retire */
    for (struct wf_g *g; (g = wf_take_local(p));) wf_list_push(&left, &g->link);
    wf_store(&m->p, NULL);
    put_idle_p(p);
    if (left.head) wf_inject(m, &left);
}

/* Has a spinning M run p. The caller has counted it as spinning. */
static void start_m(struct wf_m *self, struct wf_p *p) {
    int64_t began = wf_stamp();
    if (self && self->g) wf_not_solo(self); /* for free, where the other M would have to wait */
    struct wf_m *m = wf_m_take_idle();
    if (!m && wf_m_may_spawn(self)) m = wf_m_spawn(self, wf_sched.m_body);
    if (m) {
        wf_store(&m->spinning, true);
        attach(m, p);
        wf_note_post(&m->note);
    } else { /* the poller's M can do it, or else sysmon tries again */
        wf_add(&wf_sched.spinning, -1);
        put_idle_p(p);
        if (self == wf_sched.sysmon) wf_store(&wf_sched.short_of_ms, true);
        if (wf_load(&wf_sched.polling))
            wf_alarm_by(&wf_sched.poller_alarm, WF_AT_ONCE);
        else if (self != wf_sched.sysmon)
            wf_sysmon_by(WF_AT_ONCE);
    }
    if (self) {
        self->count.wakeups++;
        self->overhead += wf_stamp() - began;
    }
}

void wf_wake_p(struct wf_m *self) {
    /* A P that goes idle while we count as spinning may leave its wake-ups to us: so look again. */
    for (uint32_t none = 0;
         wf_any_idle_p() && !wf_load(&wf_sched.spinning) && wf_cas(&wf_sched.spinning, &none, 1);) {
        struct wf_p *p = take_idle_p();
        if (p) {
            start_m(self, p);
            return;
        }
        wf_add(&wf_sched.spinning, -1);
    }
}

void wf_p_hand_off(struct wf_m *self, struct wf_p *p) {
    self->count.handoffs++;
    WF_RECORD(stop, self, p);
    if (wf_runq_has_work(&p->runq) || wf_global_work()) {
        wf_add(&wf_sched.spinning, 1);
        start_m(self, p);
        return;
    }
    put_idle_p(p);
    int64_t timer = wf_timers_earliest();
    bool unattended = !wf_load(&wf_sched.polling) && wf_load(&wf_sched.poller_used);
    bool offered = false;
    WF_EACH_P(other) offered |= wf_load(&other->offered) && wf_runq_has_work(&other->runq);
    if (unattended || offered || wf_global_work()) wf_wake_p(self);
    wf_timers_cover(timer);
}

bool wf_p_attentive(const struct wf_p *p, int64_t now) {
    const struct wf_m *m = wf_load(&p->m);
    return m && wf_load(&m->p) == p && wf_load(&p->typical_run) < WF_LIGHT_RUN_NS / 2 &&
           !wf_load(&m->spinning) && now - wf_load(&m->run_start) < WF_LIGHT_RUN_NS / 2;
}

bool wf_p_hogged(const struct wf_p *p, int64_t now) {
    const struct wf_m *m = wf_load(&p->m);
    const struct wf_g *g = m ? wf_load(&m->g) : NULL;
    return !m || (g && (wf_load(&g->hog) || now - wf_load(&m->run_start) > WF_HOG_NS));
}

bool wf_all_ps_hogged(int64_t now) {
    WF_EACH_P(p) if (!wf_p_hogged(p, now)) return false;
    return true;
}

static bool map_rings_locked(unsigned procs) {
    unsigned made = wf_sched.config.procs;
    if (procs <= made) return true;
    struct wf_g *(*rings)[WF_RUNQ_SIZE] = wf_pages_map((procs - made) * sizeof *rings);
    for (unsigned id = made; rings && id < procs; id++)
        wf_sched.ps[id].runq.ring = rings[id - made];
    return rings;
}

static void add_p_locked(void) {
    struct wf_link *link = wf_list_pop(&wf_sched.retired_ps);
    if (!link) {
        struct wf_p *p = &wf_sched.ps[wf_sched.config.procs];
        p->id = wf_sched.config.procs;
        p->timer_next = WF_NEVER;
        link = &p->idle_link;
        wf_store_release(&wf_sched.config.procs, p->id + 1);
    }
    wf_store(&wf_sched.procs, wf_sched.procs + 1);
    wf_list_push(&wf_sched.idle_ps, link);
}

/* A retired P is like an idle one that nobody takes: others run its timers.
 * sysmon has busy Ms give theirs up while there is an excess. */
bool wf_ps_resize_locked(unsigned asked, unsigned spare) {
    unsigned procs = (unsigned)wf_min(asked + spare, WF_MAX_PROCS);
    if (!map_rings_locked(procs)) return false;
    wf_store(&wf_sched.asked_ps, asked);
    wf_store(&wf_sched.spare_ps, spare);
    while (wf_sched.procs < procs) add_p_locked();
    wf_store(&wf_sched.excess_ps, wf_sched.procs - procs);
    retire_excess_locked();
    return true;
}

void wf_set_spare_ps(struct wf_m *sysmon, unsigned count) {
    if (count == wf_load(&wf_sched.spare_ps)) return;
    wf_company_join(sysmon); /* as below */
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    wf_ps_resize_locked(wf_sched.asked_ps, count);
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    wf_company_leave();
}
