/* Each G's CPU clock.
 *
 * Reading the kernel's clock at every switch would cost more than the switch. A short run is
 * charged its elapsed time instead. A long one may have blocked or lost its CPU, so it is charged
 * what the M's own clock shows beyond all that has been charged already. */
#ifndef WF_CORE_CPUTIME_H
#define WF_CORE_CPUTIME_H

#include "runtime/core/tuning.h"
#include "runtime/core/types.h"

/* The CPU time of an M's present run, which has lasted `elapsed`. Any task may ask. */
int64_t wf_run_so_far(const struct wf_m *m, int64_t elapsed);

int64_t wf_charge_long_run(struct wf_m *m, struct wf_g *g, int64_t now);

/* Ends the calling M's run at the stamp `now`, and charges it to `g`, which may be NULL. Returns
 * its CPU time. */
static inline int64_t wf_charge(struct wf_m *m, struct wf_g *g, int64_t now) {
    int64_t run = now - m->run_start;
    if (wf_unlikely((uint64_t)run > WF_MIN_RUN_NS || m->unsettled))
        return wf_charge_long_run(m, g, now);
    m->cpu_charged += run;
    wf_store(&m->run_start, now);
    if (g) wf_store(&g->cpu_time, g->cpu_time + run);
    return run;
}

/* Starts a new run of the same G, and leaves the reading of the clock to the end of that. */
static inline void wf_charge_later(struct wf_m *m, int64_t now) {
    wf_store(&m->unclocked.allowance, 0);
    wf_store(&m->unsettled, m->unsettled + now - m->run_start);
    wf_store_release(&m->run_start, now);
}

/* Too short for more than a few page faults. */
#define WF_BRIEF_LIFE_NS (5 * WF_US)

/* Whether the calling G has lived no longer than that. Only its first run is timed for certain, so
 * only then is this a bound. */
static inline bool wf_life_was_brief(const struct wf_g *g) {
    const struct wf_m *m = g->m;
    return g->newborn &&
           (uint64_t)(g->cpu_time + m->unsettled + wf_stamp() - m->run_start) < WF_BRIEF_LIFE_NS;
}

/* From now on, every switch reads the clock: see policy/runs.h. */
void wf_make_clocks_exact(void);

/* Any G's CPU time, which never goes back. */
int64_t wf_g_cpu_time(struct wf_g *g);

/* A G that is using a CPU, chosen at random, or else the one that did so last. May be NULL. */
struct wf_g *wf_g_latest_on_cpu(struct wf_m *self);

/* For a signal handler: one of the running Gs, at random. It may be the M's own, and is if the
 * draw falls on one that has blocked. */
struct wf_g *wf_g_sample_running(struct wf_m *self);

#endif
