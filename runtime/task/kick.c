#include "runtime/task/kick.h"

#include "runtime/arch/divert.h"
#include "runtime/base/report.h"
#include "runtime/base/signals.h"
#include "runtime/core/doorbell.h"
#include "runtime/task/machine.h"

struct wf_request {
    long (*function)(void *);
    void *argument;
    long result;
    bool taken; /* atomic: a kick may land while the M is serving the request */
};

static WF_STATE struct wf_lock request_lock;

bool wf_m_kick(struct wf_m *m, uint32_t state) {
    if (state & WF_M_KICKED) return true; /* the handler has yet to run */
    wf_add(&m->kickers, 1);
    bool claimed = wf_cas(&m->state, &state, state | WF_M_KICKED);
    int tid = wf_load(&m->tid);
    if (claimed && wf_sys(tgkill, wf_sched.pid, tid, WF_SIGKICK) &&
        wf_sys(tgkill, wf_sched.pid, tid, WF_SIGKICK_SPARE))
        wf_and(&m->state, ~WF_M_KICKED);
    wf_add(&m->kickers, -1);
    return claimed;
}

void wf_m_serve(struct wf_m *m) {
    struct wf_request *request = wf_load_acquire(&m->request);
    if (!request || wf_swap(&request->taken, true)) return;
    request->result = request->function(request->argument);
    wf_store_release(&m->request, NULL); /* pairs with the load in call_locked */
}

void wf_m_kicked(struct wf_m *m, ucontext_t *context, bool was_kick) {
    wf_store(&m->kicks, m->kicks + 1);
    if (was_kick) {
        wf_and(&m->state, ~WF_M_KICKED); /* first, so that a later reason brings another kick */
        wf_m_serve(m);
    }
    wf_divert_syscall(context);
    struct wf_g *g = wf_load(&m->g);
    if (g && wf_load(&g->frame.attention)) wf_divert_to_attend(context, &g->frame);
}

/* False if the M ended first. */
static bool call_locked(struct wf_m *m, struct wf_request *request) {
    wf_store_fenced(&m->request, request);
    if (m == wf_sched.sysmon)
        wf_sysmon_by(WF_AT_ONCE);
    else
        while (!wf_m_kick(m, wf_load(&m->state))) continue;
    for (unsigned round = 0; wf_load_acquire(&m->request); wf_backoff(&round))
        if (!wf_load(&m->tid)) return !wf_swap(&m->request, NULL);
    return true;
}

long wf_m_call(struct wf_m *self, struct wf_m *m, long (*function)(void *), void *argument) {
    struct wf_request request = {function, argument, -ESRCH, false};
    wf_not_solo(self);
    wf_lock(&request_lock, WF_RANK_BROADCAST);
    call_locked(m, &request);
    wf_unlock(&request_lock, WF_RANK_BROADCAST);
    return request.result;
}

static long make_call(void *call) {
    return wf_syscall_for_program(call);
}

long wf_broadcast(struct wf_m *self, const struct wf_call *call) {
    long result = 0;
    bool any = false;
    wf_not_solo(self);
    wf_lock(&request_lock, WF_RANK_BROADCAST);
    wf_ms_freeze(true);
    WF_EACH_M(m) {
        if (!wf_load(&m->tid) || wf_load(&m->bound_g)) continue;
        struct wf_request request = {make_call, (void *)call, 0, false};
        if (m == self)
            request.result = wf_syscall_for_program(call);
        else if (!call_locked(m, &request))
            continue;
        /* A dedicated M whose G has ended has that G's credentials, and may well differ. */
        if (m->dedicated && m != wf_sched.leader) continue;
        if (any && !result != !request.result && m != wf_sched.leader)
            wf_fatal("system call %ld worked on some kernel threads only", call->nr);
        if (!any) result = request.result;
        any = true;
    }
    wf_ms_freeze(false);
    wf_unlock(&request_lock, WF_RANK_BROADCAST);
    return result;
}
