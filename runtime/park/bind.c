#include "runtime/park/bind.h"

#include "runtime/core/doorbell.h"
#include "runtime/policy/idle.h"
#include "runtime/policy/kernel.h"
#include "runtime/policy/next.h"
#include "runtime/task/kick.h"
#include "runtime/task/machine.h"
#include "runtime/task/stand_in.h"
#include "runtime/trace/record.h"

/* The caller is not solo, so joining is free. The M is in company until its G has ended. */
static void dedicate_locked(struct wf_m *m, struct wf_g *g) {
    wf_company_join(NULL);
    m->was_bound = true;
    if (!wf_add(&wf_sched.bound_ms, 1)) wf_sysmon_by(WF_AT_ONCE); /* for config.watch */
    wf_store(&m->dedicated, true);
    wf_store(&m->bound_g, g);
    wf_store_release(&g->bound, m); /* pairs with the loads before each post of m's note */
}

/* Sends a G that is running elsewhere to its M. Any other goes there when it next would run. */
static void summon(struct wf_g *g, struct wf_g *target) {
    wf_or(&target->frame.attention, WF_ATTEND_RESCHEDULE);
    if (target == g) {
        wf_reschedule(g);
        return;
    }
    for (struct wf_m *m; (m = wf_load(&target->m));) {
        uint32_t state = wf_load_acquire(&m->state);
        if (wf_load(&m->g) != target || state & WF_M_SYSCALL || wf_m_kick(m, state)) return;
    }
}

struct wf_m *wf_bind(struct wf_g *g, struct wf_g *target, enum wf_binding reason) {
    wf_not_solo(g->m);
    int tid = wf_load(&target->tid);
    struct wf_m *fresh = NULL, *own = NULL;
    bool alive;
    for (;;) {
        wf_lock(&target->lock, WF_RANK_G);
        alive = tid && wf_load(&target->tid) == tid;
        if (!alive || target->bound || (own = wf_stand_in_take_locked(target)) || (own = fresh))
            break;
        wf_unlock(&target->lock, WF_RANK_G);
        if (!(fresh = wf_m_take_clean(g->m))) return NULL;
    }
    if (own) {
        dedicate_locked(own, target);
        g->m->count.bindings++;
    }
    struct wf_m *m = alive ? target->bound : NULL;
    if (m && reason >= WF_BOUND_SCHEDULE) wf_or(&target->heritage, 1U << reason);
    if (m && reason > target->binding) {
        wf_record_binding(target->binding, reason);
        wf_store(&target->binding, reason);
    }
    wf_unlock(&target->lock, WF_RANK_G);

    if (fresh && fresh != own) wf_m_retire(fresh);
    if (own == wf_sched.leader) wf_leader_alert();
    if (m && wf_load(&m->g) != target) summon(g, target);
    return m;
}

bool wf_bind_child(struct wf_g *parent, struct wf_g *child) {
    enum wf_binding reason = wf_load(&parent->binding);
    if (!wf_load(&parent->heritage)) return true;
    wf_bind(parent, parent, WF_BOUND_TASK); /* another G may have bound it a moment ago */
    struct wf_m *m = wf_m_spawn(parent->m, wf_m_schedule);
    if (!m) return false;
    child->binding = reason;
    child->heritage = wf_load(&parent->heritage);
    wf_record_binding(WF_UNBOUND, reason);
    child->priority = wf_load(&parent->priority);
    m->own.filter = parent->m->own.filter;
    m->own.table = parent->m->own.table;
    m->lowly = wf_load(&parent->m->lowly);
    dedicate_locked(m, child);
    parent->m->count.bindings++;
    return true;
}

struct wf_g *wf_g_bound_to(long task) {
    WF_EACH_M(m) if (wf_load(&m->tid) == task) return wf_load(&m->bound_g);
    return NULL;
}

bool wf_any_bound(void) {
    return wf_load(&wf_sched.bound_ms);
}

void wf_each_bound_m(void (*visit)(struct wf_m *m, void *argument), void *argument) {
    WF_EACH_M(m) if (wf_load(&m->bound_g)) visit(m, argument);
}

long wf_on_own_task(struct wf_g *g, long (*function)(void *), void *argument) {
    struct wf_errand errand = {function, argument, 0};
    struct wf_m *m = wf_stand_in_assign(g, NULL, &errand);
    if (!m && !wf_load(&g->bound)) {
        struct wf_m *fresh = wf_m_take_clean(g->m);
        if (!fresh) return -EAGAIN;
        if ((m = wf_stand_in_assign(g, fresh, &errand)) != fresh) wf_m_retire(fresh);
    }
    if (!m) wf_bind(g, g, WF_BOUND_LOCK); /* it is bound, but may not have reached its M yet */
    if (m == wf_sched.leader)
        wf_leader_alert();
    else if (m)
        wf_note_post(&m->note);
    wf_kernel_enter(g);
    if (m)
        wf_note_sleep(&m->errand_done, WF_NEVER);
    else
        errand.result = function(argument);
    wf_kernel_leave(g);
    return errand.result;
}
