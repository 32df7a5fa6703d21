#include "runtime/task/masks.h"

#include "runtime/core/doorbell.h"
#include "runtime/task/kick.h"

uint64_t wf_m_mask(const struct wf_m *m) {
    uint64_t usual = m == wf_sched.sysmon ? WF_SYSMON_MASK : ~WF_RESERVED_SIGNALS;
    return usual & ~(m->open_to_all | wf_load(&m->open_to_own));
}

uint64_t wf_open_signals(void) {
    return wf_load(&wf_sched.open_signals);
}

/* An M that is in the kernel or asleep uses no CPU time, and catches up when it next runs a G. */
void wf_open_signals_add(uint64_t set) {
    if (!(set & ~wf_or(&wf_sched.open_signals, set))) return;
    /* Or sysmon would wake for each tick, and often take it before the M that it was meant for. */
    uint64_t watched = ~wf_open_signals();
    struct wf_own_use signals = wf_own_hold(WF_OWN_SIGNALS);
    wf_sys(signalfd4, signals.fd, &watched, sizeof watched, 0);
    wf_own_drop(signals);
    WF_EACH_M(m) {
        uint32_t state = wf_load_acquire(&m->state);
        struct wf_g *g = wf_load(&m->g);
        if (!g) continue;
        wf_or(&g->frame.attention, WF_ATTEND_RESCHEDULE);
        if (!(state & WF_M_SYSCALL)) wf_m_kick(m, state);
    }
    wf_sysmon_by(WF_AT_ONCE);
}

void wf_m_open_to_own(struct wf_m *m, uint64_t set) {
    if (wf_swap(&m->open_to_own, set) != set) wf_set_task_mask(wf_m_mask(m));
}

void wf_m_close_to_own(struct wf_m *m, uint64_t set, ucontext_t *context) {
    wf_store(&m->open_to_own, 0);
    *(uint64_t *)&context->uc_sigmask |= set & ~m->open_to_all;
}
