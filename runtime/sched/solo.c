/* Going solo: see base/solo.h.
 *
 * A task is at work if it holds a P or has joined the company. Either is published with a full
 * fence before the task reads wf_solo, and it touches nothing shared until that says IN_COMPANY.
 *
 *   IN_COMPANY -> WANTED      an M that seems to be alone, which then checks again
 *   WANTED     -> SOLO        that M, unless a newcomer has sent it back to IN_COMPANY
 *   SOLO       -> ENDING      a newcomer, which then waits for the soloist
 *   any        -> IN_COMPANY  the soloist at any time, or the newcomer after its wait
 *
 * The soloist reads wf_solo and acts on it within one critical section, with no fence. So the
 * newcomer supplies the fence, with membarrier, and then waits to see that section over. That takes
 * microseconds, which is why an M goes solo only after it has been alone for a while. */
#include "runtime/sched/internal.h"

#include <linux/membarrier.h>

static bool nobody_else_at_work(void) {
    return wf_load(&wf_sched.idle_ps.length) + 1 == wf_load(&wf_sched.procs) &&
           !wf_load(&wf_sched.company) && !wf_load(&wf_sched.excess_ps);
}

bool wf_may_go_solo(int64_t now, int64_t patience) {
    return wf_load(&wf_solo) == WF_IN_COMPANY && nobody_else_at_work() &&
           now - wf_load(&wf_sched.solo_ended_at) > patience;
}

void wf_go_solo(struct wf_m *m) {
    uint32_t state = WF_IN_COMPANY;
    if (!wf_cas(&wf_solo, &state, WF_SOLO_WANTED)) return;
    wf_store(&wf_sched.soloist, m);
    state = WF_SOLO_WANTED;
    wf_cas(&wf_solo, &state, nobody_else_at_work() ? WF_SOLO : WF_IN_COMPANY);
}

static void await_soloist(const struct wf_m *m) {
    wf_sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    int64_t run_start = wf_load(&m->run_start);
    for (unsigned round = 0; wf_load_acquire(&wf_solo) == WF_SOLO_ENDING; wf_backoff(&round)) {
        const struct wf_g *g = wf_load_acquire(&m->g);
        if (!g || !wf_load_acquire(&g->frame.busy) || wf_load_acquire(&m->state) & WF_M_SYSCALL ||
            wf_load_acquire(&m->trying) || wf_load_acquire(&m->run_start) != run_start)
            return;
    }
}

void wf_end_solo(const struct wf_m *self) {
    for (unsigned round = 0;; wf_backoff(&round)) {
        uint32_t state = wf_load_acquire(&wf_solo);
        if (state == WF_IN_COMPANY) return;
        wf_store(&wf_sched.solo_ended_at, wf_stamp());
        bool own = state != WF_SOLO_WANTED && wf_load(&wf_sched.soloist) == self;
        if (own || state == WF_SOLO_WANTED) {
            if (wf_cas(&wf_solo, &state, WF_IN_COMPANY)) return;
        } else if (state == WF_SOLO && wf_cas(&wf_solo, &state, WF_SOLO_ENDING)) {
            await_soloist(wf_load(&wf_sched.soloist));
            wf_store_release(&wf_solo, WF_IN_COMPANY); /* nobody goes solo while we are at work */
            return;
        }
    }
}

void wf_company_join(const struct wf_m *self) {
    wf_add(&wf_sched.company, 1);
    wf_not_solo(self);
}

void wf_company_leave(void) {
    wf_add(&wf_sched.company, -1);
}
