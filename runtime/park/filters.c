#include "runtime/park/filters.h"

#include "runtime/base/report.h"
#include "runtime/core/doorbell.h"
#include "runtime/mem/gate_stack.h"
#include "runtime/policy/ready.h"
#include "runtime/task/stand_in.h"

void wf_expect_killed_ms(void) {
    wf_store_fenced(&wf_sched.ms_may_die, true);
    wf_sysmon_by(WF_AT_ONCE);
}

static void end_g_of(struct wf_m *sysmon, struct wf_m *m, struct wf_g *g) {
    wf_company_join(sysmon);
    wf_lock(&g->lock, WF_RANK_G);
    if (g->bound == m) wf_store(&g->bound, NULL);
    wf_unlock(&g->lock, WF_RANK_G);
    wf_m_unbound(m);
    wf_store(&m->bound_g, NULL);
    wf_store(&m->g, NULL);

    wf_gate_stack_put(sysmon->shard, g->frame.stack);
    g->frame.stack = NULL;
    g->context.sp = NULL;
    wf_store(&g->frame.attention, WF_ATTEND_END);
    wf_store_release(&g->on_cpu, false);
    wf_ready(NULL, g);
    wf_company_leave();
}

void wf_ms_call_roll(struct wf_m *sysmon) {
    WF_EACH_M(m) {
        if (wf_load_acquire(&m->tid)) continue;
        struct wf_g *g = wf_load(&m->g);
        uint32_t state = wf_load(&m->state);
        if (wf_load(&m->errand)) wf_die_of(SIGSYS); /* in a fork, with glibc's locks held */
        if (g && state & WF_M_SYSCALL && (state & WF_M_RETAKEN || !wf_load(&m->p)))
            end_g_of(sysmon, m, g);
    }
}
