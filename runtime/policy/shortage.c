#include "runtime/policy/shortage.h"

#include "runtime/core/state.h"
#include "runtime/task/kick.h"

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
    struct wf_m *m = wf_any_work() ? choose(sysmon) : NULL;
    if (!m) return;
    uint32_t state = wf_load_acquire(&m->state);
    struct wf_g *g = wf_load(&m->g);
    if (!g || !(state & WF_M_SYSCALL)) return;
    wf_or(&g->frame.attention, WF_ATTEND_MAKE_WAY);
    wf_m_kick(m, state);
}
