#include "runtime/core/cputime.h"

#include "runtime/core/state.h"

static int64_t used_in_run(const struct wf_m *m, int64_t clock, int64_t elapsed) {
    return wf_max(0, wf_min(clock - wf_load(&m->cpu_charged), elapsed));
}

int64_t wf_run_so_far(const struct wf_m *m, int64_t elapsed) {
    return used_in_run(m, wf_task_cpu_time(wf_load(&m->tid)), elapsed);
}

int64_t wf_charge_long_run(struct wf_m *m, struct wf_g *g, int64_t now) {
    int64_t elapsed = now - m->run_start, clock = wf_task_cpu_time(0);
    int64_t used = used_in_run(m, clock, elapsed + m->unsettled);
    wf_store(&m->cpu_charged, clock);
    wf_store(&m->unsettled, 0);
    wf_store(&m->run_start, now);
    if (g) wf_store(&g->cpu_time, g->cpu_time + used);
    return wf_min(used, wf_max(elapsed, 0));
}

void wf_make_clocks_exact(void) {
    if (wf_likely(wf_load(&wf_sched.exact_clocks))) return;
    wf_store_fenced(&wf_sched.exact_clocks, true);
    WF_EACH_M(m) wf_store(&m->unclocked.allowance, 0);
}

int64_t wf_g_cpu_time(struct wf_g *g) {
    wf_make_clocks_exact();
    int64_t total = wf_load_acquire(&g->cpu_time);
    struct wf_m *m = wf_load(&g->m);
    if (m && wf_load(&m->g) == g) {
        int64_t start = wf_load_acquire(&m->run_start);
        int64_t used = wf_run_so_far(m, wf_stamp() - start + wf_load(&m->unsettled));
        if (wf_load(&m->run_start) == start && wf_load(&g->cpu_time) == total) total += used;
    }
    for (int64_t reported = wf_load(&g->cpu_reported);;)
        if (total <= reported || wf_cas(&g->cpu_reported, &reported, total))
            return wf_max(total, reported);
}

static bool is_on_cpu(const struct wf_m *m) {
    int64_t before = wf_task_cpu_time(wf_load(&m->tid));
    return wf_task_cpu_time(wf_load(&m->tid)) > before;
}

/* One that is in the kernel may be working there. */
static bool is_running(const struct wf_m *m, const struct wf_g *g) {
    if (!g || wf_load(&m->g) != g || wf_load(&g->parked_on)) return false;
    return !(wf_load(&m->state) & WF_M_SYSCALL) || is_on_cpu(m);
}

/* The tick itself wakes tasks that push a busy M off its CPU for a moment. So the clock decides
 * only for an M that is in the kernel and has lost its P, as it soon does in a call that blocks. */
static bool seems_busy(const struct wf_m *m) {
    uint32_t state = wf_load(&m->state);
    return !(state & WF_M_SYSCALL) || (wf_load(&m->p) && !(state & WF_M_RETAKEN)) || is_on_cpu(m);
}

struct wf_g *wf_g_sample_running(struct wf_m *self) {
    const struct wf_m *chosen = self;
    uint32_t candidates = 0;
    uint64_t moment = (uint64_t)wf_task_cpu_time(0); /* as good as random */
    WF_EACH_M(m) {
        struct wf_g *g = wf_load(&m->g);
        if (!g || wf_load(&g->parked_on)) continue;
        if (wf_hash(moment + m->tid, 32) % ++candidates == 0) chosen = m;
    }
    struct wf_g *g = wf_load(&chosen->g);
    return chosen != self && g && seems_busy(chosen) ? g : wf_load(&self->g);
}

static int64_t last_used_cpu(const struct wf_m *m, const struct wf_g *g) {
    if (is_running(m, g)) return WF_NEVER;
    bool in_kernel = wf_load(&m->g) == g && !wf_load(&g->parked_on);
    return in_kernel ? wf_load(&m->run_start) : wf_load(&g->since);
}

struct wf_g *wf_g_latest_on_cpu(struct wf_m *self) {
    struct wf_g *latest = NULL;
    int64_t best = 0;
    uint32_t ties = 0;
    WF_EACH_M(m) {
        struct wf_g *g = wf_load(&m->g) ?: wf_load(&m->last_g);
        int64_t when = g && wf_load(&g->tid) ? last_used_cpu(m, g) : -1;
        if (when > best) best = when, ties = 0;
        if (when == best && wf_random(self) % ++ties == 0) latest = g;
    }
    return latest;
}
