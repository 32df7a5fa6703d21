/* The one handler that the kernel runs. It is on its M's signal stack with every signal blocked,
 * and may have interrupted weft itself, so it takes no lock. */
#include "runtime/arch/segments.h"
#include "runtime/base/report.h"
#include "runtime/core/doorbell.h"
#include "runtime/task/kick.h"
#include "runtime/task/machine.h"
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
    if (native && info->si_syscall == SYS_clock_gettime) {
        wf_store(&wf_fast_clock, NULL);
        wf_stamps_distrust_cycles(0);
    }
    wf_complete_trapped_call(context, !native);
}

/* The signal is raised again as the handler returns, so a core shows the faulting instruction. */
static void die_on_return(const struct wf_m *m, const siginfo_t *info) {
    struct wf_sigaction action = {.handler = (uintptr_t)SIG_DFL};
    wf_sys(rt_sigaction, info->si_signo, &action, NULL, sizeof action.mask);
    if (wf_sys(rt_tgsigqueueinfo, wf_pid(), m->tid, info->si_signo, info))
        wf_die_of(info->si_signo);
}

static void call_handler(siginfo_t *info, void *context) {
    int signal = info->si_signo;
    ((void (*)(int, siginfo_t *, void *))wf_action_peek(signal).handler)(signal, info, context);
}

static bool is_deliverable(const struct wf_g *g, int signal) {
    uint64_t mask = ((const struct wf_thread *)g)->signals.mask;
    return wf_load(&wf_handled_signals) & ~mask & WF_SIGNAL_BIT(signal);
}

/* weft has faulted on the program's memory inside a critical section, which cannot be left
 * half-way: on a channel's element, say, or on a page that was protected just after weft had
 * touched it. A collector's handler will mend that. So it runs here and now, as if in a task that
 * is not a G. */
static bool handle_in_place(const struct wf_m *m, siginfo_t *info, ucontext_t *context) {
    if (!m->g || !is_deliverable(m->g, info->si_signo) || wf_tls_base() == (uintptr_t)&m->tcb)
        return false;
    struct wf_frame *frame = wf_current_frame;
    wf_current_frame = NULL;
    wf_set_task_mask(~WF_SIGNAL_BIT(SIGSYS));
    call_handler(info, context);
    wf_current_frame = frame;
    return true;
}

static void on_fault(struct wf_m *m, struct wf_g *program, siginfo_t *info, ucontext_t *context) {
    int signal = info->si_signo;
    if (signal == SIGSEGV || signal == SIGBUS) {
        if (wf_divert_user_access(context)) return;
        if (wf_interrupted_leaving(context)) program = m->g;
    }
    if (program) {
        if (is_deliverable(program, signal)) {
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
    } else if ((signal == SIGSEGV || signal == SIGBUS) && handle_in_place(m, info, context)) {
        return;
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
        call_handler(info, context);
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
        if (!wf_load(&wf_process.has_strays)) wf_store(&wf_process.has_strays, true);
        if (!wf_tick_caught(m, program, info) && !wf_aimed_caught(m, info, context)) {
            wf_process_catch(info, 0);
            wf_sysmon_signal();
        }
        wf_m_kicked(m, context, false);
    }
}
