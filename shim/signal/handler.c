/* The one handler that the kernel runs. It is on its M's signal stack with every signal blocked,
 * and may have interrupted weft itself, so it takes no lock. */
#include "runtime/arch/segments.h"
#include "runtime/base/report.h"
#include "shim/signal/internal.h"

#include <linux/audit.h>

#define CODE_USER_DISPATCH 2

static void on_trap(struct wf_m *m, struct wf_g *program, const siginfo_t *info,
                    ucontext_t *context) {
    bool native = info->si_arch == AUDIT_ARCH_X86_64;
    m->count.traps++;
    if (program && native) {
        wf_divert_to_gate(context, &program->frame, WF_GATE_TRAP);
        return;
    }
    if (program && wf_compat_call_makes_segment(info->si_syscall) &&
        wf_load(&program->binding) != WF_BOUND_OTHER) {
        wf_divert_to_gate(context, &program->frame, WF_GATE_BIND);
        return;
    }
    /* weft itself has called the vDSO, whose clock needs a system call on this host. */
    if (native && info->si_syscall == SYS_clock_gettime) wf_store(&wf_fast_clock, NULL);
    wf_complete_trapped_call(context, !native);
}

/* The signal is raised again as the handler returns, so a core shows the faulting instruction. */
static void die_on_return(const struct wf_m *m, const siginfo_t *info) {
    struct wf_sigaction action = {.handler = (uintptr_t)SIG_DFL};
    wf_sys(rt_sigaction, info->si_signo, &action, NULL, sizeof action.mask);
    if (wf_sys(rt_tgsigqueueinfo, wf_pid(), m->tid, info->si_signo, info))
        wf_die_of(info->si_signo);
}

static void on_fault(struct wf_m *m, struct wf_g *program, const siginfo_t *info,
                     ucontext_t *context) {
    int signal = info->si_signo;
    if (signal == SIGSEGV || signal == SIGBUS) {
        if (wf_divert_user_access(context)) return;
        if (wf_interrupted_leaving(context)) program = m->g;
    }
    if (program) {
        uint64_t deliverable = wf_load(&wf_handled_signals) & ~wf_thread_of(program)->signals.mask;
        if (deliverable & WF_SIGNAL_BIT(signal)) {
            *(struct wf_fault *)program->frame.stack =
                (struct wf_fault){wf_fault_detail(context), *info};
            wf_divert_to_gate(context, &program->frame, WF_GATE_FAULT);
            return;
        }
    } else if (signal == SIGSYS) {
        if (wf_refuse_trapped_call(context, -ENOSYS) && m->g) { /* it was the program's call */
            wf_thread_of(m->g)->delivery->info = *info;
            wf_thread_of(m->g)->delivery->filtered = true;
        }
        return;
    } else if (signal == SIGSEGV && wf_complete_cycle_read(context)) {
        return;
    } else if (signal == SIGTRAP) {
        return; /* a program that single-steps itself has stepped into the gate */
    }
    die_on_return(m, info);
}

static bool is_kick(const struct wf_m *m, const siginfo_t *info) {
    if (info->si_signo == WF_SIGKICK) return info->si_code == SI_TKILL && info->si_pid == wf_pid();
    return info->si_signo == WF_SIGKICK_SPARE && info->si_code <= 0 &&
           wf_load(&m->state) & WF_M_KICKED;
}

/* A raw clone of the program's shares the dispositions, and has no gate to go through. */
static void on_signal_in_stranger(siginfo_t *info, void *context) {
    int signal = info->si_signo;
    if (wf_load(&wf_handled_signals) & WF_SIGNAL_BIT(signal))
        ((void (*)(int, siginfo_t *, void *))wf_action_peek(signal).handler)(signal, info, context);
    else if (!(wf_load(&wf_ignored_signals) & WF_SIGNAL_BIT(signal)))
        wf_die_of(signal);
}

void wf_on_signal(int signal, siginfo_t *info, void *context) {
    struct wf_m *m = wf_m_interrupted(context);
    if (!m) {
        on_signal_in_stranger(info, context);
        return;
    }
    wf_divert_elision(context);
    struct wf_g *program = m->g && wf_interrupted_program(context, &m->g->frame) ? m->g : NULL;
    if (signal == SIGSYS && info->si_code == CODE_USER_DISPATCH) {
        on_trap(m, program, info, context);
    } else if (WF_SIGNAL_BIT(signal) & WF_FAULT_SIGNALS && info->si_code > 0) {
        on_fault(m, program, info, context);
    } else if (is_kick(m, info)) {
        wf_m_kicked(m, context, true);
    } else {
        wf_process_catch(info);
        wf_sysmon_signal();
        wf_m_kicked(m, context, false);
    }
}
