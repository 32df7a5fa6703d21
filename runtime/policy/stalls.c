#include "runtime/policy/stalls.h"

#include "runtime/core/tuning.h"
#include "runtime/sched/procs.h"
#include "runtime/sched/queue.h"

#include <sys/resource.h>

#define LOOK_INTERVAL_NS (5 * WF_MS)
/* An M that only waits for a CPU rarely takes this long to answer. */
#define STUCK_NS (20 * WF_MS)
/* Faults count for about so many looks, which outlast a read from a slow disk. */
#define REMEMBERED_LOOKS 8
#define MOST_PAGING_PS 256

/* sysmon's. */
static WF_STATE struct {
    int64_t ticked_at, looked_at, cpu_time;
    long faults, recent_faults;
    uint32_t paging_ps;
} stalls;

/* `passed` is capped, as sysmon itself may have been held up. */
static bool is_stuck(struct wf_p *p, int64_t passed) {
    const struct wf_m *m = wf_load(&p->m);
    const struct wf_g *g = m ? wf_load(&m->g) : NULL;
    bool ignores = g && wf_load(&g->frame.attention) && wf_load(&m->run_start) == p->seen_run &&
                   !(wf_load(&m->state) & WF_M_SYSCALL);
    p->ignored_for = ignores ? p->ignored_for + wf_min(passed, WF_SLICE_NS) : 0;
    return p->ignored_for > STUCK_NS;
}

/* Ps steal only when they run dry, which the others may never do. */
static void empty_queue(struct wf_m *sysmon, struct wf_p *p) {
    if (!wf_runq_has_work(&p->runq)) return;
    struct wf_list left = {0};
    wf_company_join(sysmon);
    for (struct wf_g *g; (g = wf_runq_steal_one(&p->runq));) wf_list_push(&left, &g->link);
    wf_company_leave();
    wf_inject(sysmon, &left);
}

static int64_t nanoseconds(struct timeval time) {
    return time.tv_sec * WF_SECOND + time.tv_usec * WF_US;
}

static void look_at_faults(int64_t now, bool lacking) {
    struct rusage usage = {0};
    wf_sys(getrusage, RUSAGE_SELF, &usage);
    int64_t cpu_time = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
    int64_t passed = now - stalls.looked_at;
    stalls.recent_faults = stalls.recent_faults * (REMEMBERED_LOOKS - 1) / REMEMBERED_LOOKS;
    if (passed < REMEMBERED_LOOKS * LOOK_INTERVAL_NS) {
        stalls.recent_faults += usage.ru_majflt - stalls.faults;
        if (lacking && cpu_time - stalls.cpu_time < passed / 8 * 7 * wf_procs())
            stalls.paging_ps += (wf_procs() + stalls.paging_ps + 1) / 2;
    }
    stalls.paging_ps =
        (uint32_t)wf_min(stalls.paging_ps, wf_min(stalls.recent_faults, MOST_PAGING_PS));
    stalls.looked_at = now;
    stalls.cpu_time = cpu_time;
    stalls.faults = usage.ru_majflt;
}

bool wf_cover_stalls(struct wf_m *sysmon, int64_t now) {
    uint32_t stuck = 0;
    WF_EACH_P(p) {
        if (!is_stuck(p, now - stalls.ticked_at)) continue;
        empty_queue(sysmon, p);
        stuck++;
    }
    stalls.ticked_at = now;
    /* One that waits for a lock is leaving its CPU to the holder, so nobody else may have that. */
    stuck -= (uint32_t)wf_min(stuck, wf_load(&wf_lock_sleepers));
    if (now - stalls.looked_at >= LOOK_INTERVAL_NS) {
        bool lacking = wf_any_work() && !wf_any_idle_p();
        if (lacking || stalls.paging_ps) look_at_faults(now, lacking);
    }
    /* More than are stuck, so that a long queue of Gs that will all get stuck is soon served. */
    wf_set_spare_ps(sysmon, stalls.paging_ps + stuck + stuck / 2);
    return stalls.paging_ps;
}
