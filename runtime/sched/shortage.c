/* When the kernel refuses more Ms, as at RLIMIT_NPROC.
 *
 * If every M is blocked in a system call, a G that waits to run may be the very one that would end
 * those calls. So an M is called back. Its G sleeps for a while and then makes its call again,
 * which may displace another. Only the two Ms that blocked last are ever chosen: the other calls
 * stay undisturbed, and two calls that must meet each other, as on a FIFO, still can. */
#include "runtime/sched/internal.h"

/* All the Gs that have been called back try again at about this interval between them. */
#define RETRY_INTERVAL_NS (2 * WF_MS)

static WF_STATE uint32_t displaced; /* atomic: Gs in wf_make_way */

static bool gs_wait(void) {
    bool waiting = wf_global_work();
    WF_EACH_P(p) waiting |= wf_runq_has_work(&p->runq);
    return waiting;
}

/* NULL if some M is not blocked, or is already on its way back. */
static struct wf_m *choose(struct wf_m *sysmon) {
    struct wf_m *last = NULL, *second = NULL;
    WF_EACH_M(m) {
        if (m == sysmon || !wf_load(&m->tid) || wf_load(&m->dedicated)) continue;
        if ((wf_load(&m->state) & (WF_M_SYSCALL | WF_M_KICKED)) != WF_M_SYSCALL) return NULL;
        int64_t began = wf_load(&m->run_start);
        if (!last || began > wf_load(&last->run_start))
            second = last, last = m;
        else if (!second || began > wf_load(&second->run_start))
            second = m;
    }
    return second && wf_random(sysmon) % 2 ? second : last;
}

void wf_call_back_an_m(struct wf_m *sysmon) {
    struct wf_m *m = gs_wait() ? choose(sysmon) : NULL;
    if (!m) return;
    uint32_t state = wf_load_acquire(&m->state);
    struct wf_g *g = wf_load(&m->g);
    if (!g || !(state & WF_M_SYSCALL)) return;
    wf_or(&g->frame.attention, WF_ATTEND_MAKE_WAY);
    wf_m_kick(m, state);
}

/* A timeout that belongs to the file, as a terminal's does, starts afresh each time. So the naps
 * grow with the wait, until the call that has taken this one's place is left alone for long enough
 * to time out. They are random, or two Gs could displace each other in step. */
void wf_make_way(struct wf_g *g, int64_t waited) {
    wf_and(&g->frame.attention, ~WF_ATTEND_MAKE_WAY);
    int64_t nap = wf_max((wf_add(&displaced, 1) + 1L) * RETRY_INTERVAL_NS, waited / 4);
    wf_sleep(g, wf_deadline_after(nap / 2 + nap / 256 * (wf_random(g->m) % 256)));
    wf_add(&displaced, -1);
}
