#include "runtime/park/park.h"

#include "runtime/core/doorbell.h"
#include "runtime/park/wait.h"
#include "runtime/policy/next.h"
#include "runtime/policy/ready.h"
#include "runtime/sched/procs.h"
#include "runtime/task/kick.h"
#include "runtime/time/timers.h"

static bool park_in_place(struct wf_g *g, int64_t when) {
    wf_store(&g->since, wf_stamp());
    if (when == WF_NEVER) {
        wf_store_fenced(&g->park, WF_PARK_IN_PLACE); /* sysmon sees this, or we see no alarm */
        if (wf_sched.config.watch) wf_sysmon_by(wf_now() + WF_WATCH_NS);
    }
    WF_RECORD(stop, g->m, NULL);
    bool expired = !wf_note_sleep(&g->m->note, when);
    if (expired && !wf_unpark(g)) wf_note_sleep(&g->m->note, WF_NEVER); /* a waker has it */
    if (expired) WF_RECORD(ready, NULL, g);
    g->yielded = false;
    WF_RECORD(run, g->m, g, wf_stamp());
    return expired;
}

static bool park_until(struct wf_g *g, int64_t when) {
    if (wf_unlikely(wf_on_own_m(g))) return park_in_place(g, when);
    struct wf_p *p = g->m->timer_p;
    if (wf_likely(wf_timer_start(p, g, when))) {
        if (!g->m->p) wf_timers_cover(when);
        wf_switch_away(g);
        return !wf_timer_stop(p, g);
    }
    if (wf_unpark(g))
        wf_yield(g); /* no memory for a timer, so poll the clock */
    else
        wf_switch_away(g);
    return wf_now() >= when;
}

static bool park_to_deadline(struct wf_g *g, struct wf_deadline deadline) {
    if (!deadline.realtime) return park_until(g, deadline.at);
    wf_store_fenced(&g->realtime,
                    true); /* before the clock is read: sysmon wakes us if it changes */
    int64_t left = wf_deadline_left(deadline);
    bool expired = park_until(g, wf_deadline_after(left).at);
    wf_store(&g->realtime, false);
    return expired && !wf_deadline_left(deadline);
}

static WF_NOINLINE bool park_slow(struct wf_g *g, struct wf_deadline deadline) {
    if (deadline.at != WF_NEVER) wf_store(&g->park, WF_PARK_TIMED);
    bool expired = park_to_deadline(g, deadline);
    wf_store(&g->park, WF_PARK_USUAL);
    return expired;
}

bool wf_park(struct wf_g *g, struct wf_deadline deadline) {
    g->parks++;
    if (wf_unlikely(deadline.at != WF_NEVER || wf_on_own_m(g))) return park_slow(g, deadline);
    wf_switch_away(g);
    return false;
}

enum wf_wake wf_sleep(struct wf_g *g, struct wf_deadline deadline) {
    for (;;) {
        wf_park_lock(g, &g->lock, WF_RANK_G);
        bool poked = g->poked;
        g->poked = false;
        bool committed = !poked && wf_park_commit(g, &g->lock);
        wf_unlock(&g->lock, WF_RANK_G);
        if (!committed) return poked ? WF_WOKEN : WF_INTERRUPTED;
        if (wf_park(g, deadline)) return WF_TIMED_OUT;
    }
}

bool wf_interrupt_park(struct wf_m *self, struct wf_g *g) {
    wf_or(&g->frame.attention, WF_ATTEND_INTERRUPT);
    if (self && self->g == g) return true;
    bool parked = wf_unpark(g);
    if (parked) wf_ready(self, g);
    return parked;
}

/* A G that is just arriving on an M can escape the kick and yet read its attention word too
 * early. It then notices at its next system call or wait, or sysmon kicks it again. */
void wf_interrupt(struct wf_m *self, struct wf_g *g) {
    if (wf_interrupt_park(self, g)) return;
    for (struct wf_m *m; (m = wf_load(&g->m));) {
        uint32_t state = wf_load_acquire(&m->state); /* names the call that m->g is in */
        if (wf_load(&m->g) != g || wf_m_kick(m, state)) return;
    }
}

/* All the Gs that have been called back try again at about this interval between them. */
#define RETRY_INTERVAL_NS (2 * WF_MS)

static WF_STATE uint32_t displaced; /* atomic: Gs in wf_make_way */

/* A timeout that belongs to the file, as a terminal's does, starts afresh each time. So the naps
 * grow with the wait, until the call that has taken this one's place is left alone for long enough
 * to time out. They are random, or two Gs could displace each other in step. */
void wf_make_way(struct wf_g *g, int64_t waited) {
    wf_and(&g->frame.attention, ~WF_ATTEND_MAKE_WAY);
    int64_t nap = wf_max((wf_add(&displaced, 1) + 1L) * RETRY_INTERVAL_NS, waited / 4);
    wf_sleep(g, wf_deadline_after(nap / 2 + nap / 256 * (wf_random(g->m) % 256)));
    wf_add(&displaced, -1);
}

bool wf_set_procs(struct wf_g *g, unsigned procs) {
    wf_company_join(g->m); /* the counts by which an M knows that it is alone are about to change */
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    bool possible = wf_ps_resize_locked(procs, wf_sched.spare_ps);
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    while (wf_load(&wf_sched.excess_ps) && !wf_interrupted(g)) {
        wf_sysmon_by(WF_AT_ONCE);
        wf_sleep(g, wf_deadline_after(WF_MIN_RUN_NS));
    }
    wf_company_leave();
    wf_wake_p(g->m);
    return possible;
}
