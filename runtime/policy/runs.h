/* Ending a G's run: charging it, and learning how long the G runs and lingers.
 *
 * Reading the clock is a quarter of a hand-off. So where Gs are known to run briefly, only a random
 * one in several reads it, and is charged for them all. If the sum is surprisingly large, nobody
 * knows whose it was; the M then reads the clock at every switch for many times as long, which
 * keeps such time rare. sysmon has any run that it sees clocked, and a program that looks at a
 * thread's CPU time gets exact clocks from then on. */
#ifndef WF_POLICY_RUNS_H
#define WF_POLICY_RUNS_H

#include "runtime/core/cputime.h"
#include "runtime/core/state.h"

#define WF_LONGEST_ALLOWANCE_NS 2048
#define WF_SHORTEST_RUN_NS 32
#define WF_BAR_FACTOR 32
/* One long run is forgotten after a few short. */
#define WF_LONGEST_LEARNT_NS (4 * WF_LIGHT_RUN_NS)

/* One run that an interrupt has stretched should not invite thieves; two or three in a row may. */
static inline int32_t wf_believable(int64_t measured, int32_t known) {
    if (wf_likely(measured <= WF_FINE_RUN_NS)) return (int32_t)wf_max(measured, 0);
    return (int32_t)wf_min(measured, measured > WF_MIN_RUN_NS ? WF_LONGEST_LEARNT_NS
                                                              : 2 * known + WF_FINE_RUN_NS);
}

/* Of the time since the clock was last read, what was probably the run that ends now. Also decides
 * how long the clock may stay unread. */
static inline int64_t wf_share_of_last(struct wf_m *m, int64_t used, int64_t now) {
    struct wf_unclocked *skipped = &m->unclocked;
    int64_t own = used - m->overhead;
    if (skipped->runs) {
        if (wf_unlikely(used > WF_SURPRISE_NS)) skipped->barred_until = now + used * WF_BAR_FACTOR;
        own = wf_max(own - skipped->estimate, (int32_t)own / (skipped->runs + 1));
        skipped->runs = skipped->estimate = 0;
    }
    bool allowed = now > skipped->barred_until && !wf_load(&wf_sched.exact_clocks);
    wf_store(&skipped->allowance, allowed ? (int32_t)(wf_random(m) % WF_LONGEST_ALLOWANCE_NS) : 0);
    return own;
}

/* Updates what is known about g from the run that ends now. Returns the stamp. */
static inline int64_t wf_end_run(struct wf_m *m, struct wf_g *g) {
    int64_t now = wf_stamp(), used = wf_charge(m, g, now);
    used = wf_min(used, WF_SLICE_NS);
    int64_t own = wf_share_of_last(m, used, now);
    int32_t run = wf_believable(own, g->typical_run);
    wf_store(&g->typical_run, (g->typical_run + run) / 2);
    g->slice_used += (int32_t)used;
    g->since = now;
    if (m->woke_at) {
        int32_t linger = wf_believable(wf_min(now - m->woke_at - m->overhead, own), g->linger);
        g->linger = linger > g->linger ? linger : (g->linger + linger) / 2;
        wf_store(&m->woke_at, 0);
    }
    m->overhead = 0;
    if (wf_unlikely(g->newborn)) {
        if (wf_load(&g->parent->child_run) >> 8 != run >> 8) wf_store(&g->parent->child_run, run);
        if (wf_load(&g->parent->child_ended) != !g->tid) wf_store(&g->parent->child_ended, !g->tid);
        wf_store(&g->typical_run, run);
        g->newborn = false;
    }
    struct wf_p *p = m->p;
    if (p) {
        wf_store(&p->typical_run, (3 * p->typical_run + run) / 4);
        wf_store(&p->offered, false);
        wf_store(&p->reserved, false);
    }
    return now;
}

static inline void wf_renew_slice(struct wf_g *g) {
    g->slice_used = 0;
    g->yielded = g->hog = false;
}

static inline bool wf_may_skip_clock(const struct wf_m *m, const struct wf_g *g) {
    return m->unclocked.estimate + m->overhead + g->typical_run <
               wf_load(&m->unclocked.allowance) &&
           !g->newborn && m->p;
}

static inline void wf_end_run_unclocked(struct wf_m *m, struct wf_g *g) {
    m->unclocked.runs++;
    m->unclocked.estimate += (int32_t)wf_max(g->typical_run, WF_SHORTEST_RUN_NS);
    g->since = m->run_start + 1; /* others tell runs apart by their stamps */
    wf_store(&m->run_start, g->since);
    wf_store(&m->woke_at, 0);
    wf_store(&m->p->offered, false);
    wf_store(&m->p->reserved, false);
    wf_renew_slice(g);
}

#endif
