/* The protocol behind base/solo.h.
 *
 * Coming to work is published with a full fence before the task reads wf_solo, and it touches
 * nothing shared until that says IN_COMPANY.
 *
 *   IN_COMPANY -> WANTED      an M that seems to be alone, which then checks again
 *   WANTED     -> SOLO        that M, unless a newcomer has sent it back to IN_COMPANY
 *   SOLO       -> ENDING      a newcomer
 *   any        -> IN_COMPANY  the soloist at any time, or a newcomer that has interrupted it
 *
 * The soloist may have seen SOLO and not yet run the instruction that depends on it. So a newcomer
 * kicks it and then calls membarrier. After that the soloist's stores are visible, and whether it
 * is running, descheduled or blocked in a fault, the next code that it runs is the kick's handler,
 * which gives that instruction its lock back. Waiting for it to get past the instruction instead
 * would freeze every thread while it waited for a page.
 *
 * That takes microseconds, which is why an M goes solo only after it has been alone for a while. */
#include "runtime/core/state.h"
#include "runtime/task/kick.h"

#include <linux/membarrier.h>

/* All atomic. */
static WF_STATE struct {
    uint32_t company; /* tasks at work without a P, and reasons never to go solo */
    struct wf_m *soloist;
    int64_t ended_at; /* a stamp */
} solo WF_OWN_LINE;

static bool nobody_else_at_work(void) {
    return wf_load(&wf_sched.idle_ps.length) + 1 == wf_load(&wf_sched.procs) &&
           !wf_load(&solo.company) && !wf_load(&wf_sched.excess_ps);
}

bool wf_may_go_solo(int64_t now, int64_t patience) {
    return wf_load(&wf_solo) == WF_IN_COMPANY && nobody_else_at_work() &&
           now - wf_load(&solo.ended_at) > patience;
}

void wf_go_solo(struct wf_m *m) {
    uint32_t state = WF_IN_COMPANY;
    if (!wf_cas(&wf_solo, &state, WF_SOLO_WANTED)) return;
    wf_store(&solo.soloist, m);
    state = WF_SOLO_WANTED;
    wf_cas(&wf_solo, &state, nobody_else_at_work() ? WF_SOLO : WF_IN_COMPANY);
}

static void interrupt_soloist(struct wf_m *m) {
    uint32_t state;
    do {
        state = wf_load_acquire(&m->state);
        if (state & WF_M_SYSCALL) return; /* it went in with a fence, and comes out with another */
    } while (!wf_m_kick(m, state));
    /* The kick may be another task's, which has yet to send it. */
    for (unsigned round = 0; wf_load_acquire(&m->kickers);) wf_backoff(&round);
    wf_sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

void wf_end_solo(const struct wf_m *self) {
    for (uint32_t state; (state = wf_load_acquire(&wf_solo)) != WF_IN_COMPANY;) {
        wf_store(&solo.ended_at, wf_stamp());
        struct wf_m *soloist = wf_load(&solo.soloist);
        if (state == WF_SOLO_WANTED || soloist == self) {
            if (wf_cas(&wf_solo, &state, WF_IN_COMPANY)) return;
        } else if (wf_cas(&wf_solo, &state, WF_SOLO_ENDING)) { /* also beside another newcomer */
            interrupt_soloist(soloist);
            wf_store_release(&wf_solo, WF_IN_COMPANY); /* nobody goes solo while we are at work */
            return;
        }
    }
}

void wf_company_join(const struct wf_m *self) {
    wf_add(&solo.company, 1);
    wf_not_solo(self);
}

void wf_company_leave(void) {
    wf_add(&solo.company, -1);
}
