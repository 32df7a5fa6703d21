/* Parking a G and ending its park. The protocol is in sched.h. */
#include "runtime/sched/internal.h"

bool wf_unpark(struct wf_g *g) {
    for (;;) {
        struct wf_lock *lock = wf_load(&g->wait_lock);
        if (!lock) return false;
        wf_lock(lock, WF_RANK_BUCKET);
        bool claimed = wf_claim(g, lock);
        bool moved = wf_load(&g->wait_lock) != lock; /* by a requeue */
        wf_unlock(lock, WF_RANK_BUCKET);
        if (claimed || !moved) return claimed;
    }
}

/* A bound G has nobody to make way for, so its M just sleeps. */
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

bool wf_poke(struct wf_g *g) {
    wf_lock(&g->lock, WF_RANK_G);
    g->poked = true;
    bool claimed = wf_claim(g, &g->lock);
    wf_unlock(&g->lock, WF_RANK_G);
    return claimed;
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
