#include "runtime/monitor/boot.h"

#include "runtime/base/report.h"
#include "runtime/base/signals.h"
#include "runtime/base/text.h"
#include "runtime/core/cputime.h"
#include "runtime/core/gtable.h"
#include "runtime/mem/gate_stack.h"
#include "runtime/mem/pages.h"
#include "runtime/monitor/sysmon.h"
#include "runtime/policy/idle.h"
#include "runtime/policy/next.h"
#include "runtime/sched/procs.h"
#include "runtime/task/machine.h"
#include "runtime/wait/table.h"

#include <linux/membarrier.h>
#include <sys/prctl.h>

static WF_STATE struct wf_m *first_worker;

static void describe_scheduler(void) {
    wf_report("%u idle Ps, %u spinning and %u idle Ms, %u woken Gs and %u hogs in the global queue",
              wf_sched.idle_ps.length, wf_sched.spinning, wf_sched.idle_ms.length,
              wf_sched.woken.length, wf_sched.hogs);
    WF_EACH_P(p) {
        const struct wf_m *m = wf_load(&p->m);
        const struct wf_g *g = m ? wf_load(&m->g) : NULL;
        wf_report("P%u: M %d, G %d, %u queued, %u timers", p->id, m ? m->tid : 0, g ? g->tid : 0,
                  wf_runq_length(&p->runq), p->timers.count);
    }
}

static bool allocate(void) {
    wf_sched.ps = wf_pages_map(WF_MAX_PROCS * sizeof *wf_sched.ps);
    if (!wf_sched.ps || !wf_gtable_init() || !wf_wait_init()) return false;
    unsigned procs = wf_sched.config.procs;
    wf_sched.config.procs = 0;
    if (!wf_ps_resize_locked(procs, 0)) return false;
    wf_alarm_init(&wf_sched.poller_alarm, WF_OWN_POLLER_ALARM);
    wf_alarm_init(&wf_sched.sysmon_alarm, WF_OWN_SYSMON_ALARM);
    return (wf_sched.leader = wf_m_new()) && (wf_sched.main = wf_g_take_main(wf_sched.leader));
}

static void dismiss(struct wf_m *m) {
    if (!m) return;
    wf_m_retire(m);
    for (unsigned round = 0; wf_load(&m->tid);) wf_backoff(&round);
}

static const char *take_over(void) {
    if (!allocate()) return WF_SHORTAGE "memory";
    if (wf_own_open()) return WF_SHORTAGE "descriptors";
    /* Registering is quick only while there is one task. */
    if (wf_sys(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0)) wf_company_join(NULL);
    wf_sys(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);

    wf_sched.leader->tid = wf_sched.main->tid = wf_sched.pid;
    stack_t program_stack;
    wf_sys(sigaltstack, NULL, &program_stack);
    long error = wf_m_take_task(wf_sched.leader, wf_leader_run);
    if (error == -EPERM && program_stack.ss_flags & SS_ONSTACK)
        return "the first thread is being made on an alternate signal stack";
    if (error) return "the kernel does not offer Syscall User Dispatch (Linux 5.11)";
    if ((first_worker = wf_m_spawn(wf_sched.leader, wf_m_schedule)) &&
        (wf_sched.sysmon = wf_m_spawn(wf_sched.leader, wf_sysmon_run)))
        return NULL;
    dismiss(first_worker);
    wf_sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
    wf_sys(sigaltstack, &program_stack, NULL);
    return WF_SHORTAGE "kernel threads";
}

struct wf_g *wf_runtime_prepare(const struct wf_config *config, const char **why) {
    wf_sched.config = *config;
    wf_sched.m_body = wf_m_schedule;
    wf_sched.pid = (int)wf_sys(getpid);
    *why = take_over();
    if (*why) wf_runtime_forget();
    return wf_sched.main;
}

/* The leader is kept for the main G, in case that must be bound: other processes know the main
 * thread by the pid. Until then it sleeps, and the G moves to the first worker. */
void wf_runtime_start(struct wf_g *g) {
    struct wf_m *leader = wf_sched.leader;
    wf_fatal_detail = describe_scheduler;
    if (wf_sched.config.shake || wf_load(&wf_recording)) wf_make_clocks_exact();
    wf_sys(set_tid_address, &leader->tid); /* as for any other M */
    leader->dedicated = leader->loose = true;
    wf_company_join(leader);
    leader->g = leader->stands_for = g;
    g->has_stand_in = true;
    leader->run_start = wf_stamp();
    leader->cpu_charged = g->cpu_time = wf_task_cpu_time(0);
    wf_context_save_modes(&leader->context);
    g->m = leader;
    g->on_cpu = true;
    g->frame.stack = wf_gate_stack_get(leader->shard);
    g->typical_run = g->linger = g->child_run = WF_LIGHT_RUN_NS;
    wf_current_frame = &g->frame;
    wf_set_task_mask(~WF_RESERVED_SIGNALS);

    wf_list_push(&wf_sched.idle_ms, &first_worker->link);
    wf_note_post(&wf_sched.sysmon->note);
    wf_reschedule(g);
}

void wf_runtime_forget(void) {
    wf_own_close();
    wf_state_clear();
    wf_fatal_detail = NULL;
}
