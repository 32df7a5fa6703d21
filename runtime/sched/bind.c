/* Bound Gs: those with state that lives in a kernel task.
 *
 * A bound G has an M to itself for life, and needs no P: the kernel schedules it, as it does a
 * native thread, so its priority and affinity mean what they should. */
#include "runtime/sched/internal.h"

#include <linux/futex.h>

/* Any signal in the process stirs every task that sleeps on the signalfd, and beside busy Ms that
 * delays the preemption which the signal was for. So while Ms are being kicked, the leader dozes
 * and only looks now and then. */
#define DOZE_NS (20 * WF_MS)

/* All atomic. */
static WF_STATE uint32_t leader_attention;
static WF_STATE bool leader_listens, kicked_lately;

static bool doze(void) {
    if (wf_load(&leader_listens)) return false;
    struct timespec length = wf_timespec(DOZE_NS);
    struct wf_call call = {SYS_futex,
                           {(long)&leader_attention, FUTEX_WAIT_PRIVATE, 0, (long)&length}};
    if (wf_syscall_interruptible(&call, &leader_attention) == -ETIMEDOUT &&
        !wf_swap(&kicked_lately, false))
        wf_store(&leader_listens, true);
    return true;
}

void wf_leader_note_kick(void) {
    if (!wf_load(&kicked_lately)) wf_store(&kicked_lately, true);
    if (wf_load(&leader_listens) && wf_swap(&leader_listens, false)) wf_leader_kick();
}

/* Until the main G needs it, the leader only waits for signals that are sent to it alone: by a
 * timer from before weft woke, or by another process that names the main thread. */
void wf_leader_stand_in(struct wf_m *leader) {
    wf_store(&leader_listens, true);
    while (!wf_load_acquire(&leader_attention)) {
        int timeout = doze() ? 0 : -1;
        struct wf_own_use own = wf_own_hold(WF_OWN_LEADER);
        struct wf_call call = {SYS_epoll_wait, {own.fd, (long)leader->events, 1, timeout}};
        long events = wf_syscall_interruptible(&call, &leader_attention);
        wf_own_drop(own);
        if (events > 0)
            wf_sched.config.signals_arrived(leader);
        else if (events == -ENOSYS || events == -EPERM || events == -EACCES)
            return; /* a filter */
    }
}

void wf_leader_kick(void) {
    while (!wf_m_kick(wf_sched.leader, wf_load(&wf_sched.leader->state))) continue;
}

static struct wf_m *clean_m(struct wf_m *self) {
    struct wf_m *m = wf_m_take_idle(true);
    return m ? m : wf_m_spawn_clean(self);
}

/* The caller is not solo, so joining is free. The M is in company until its G has ended. */
static void dedicate_locked(struct wf_m *m, struct wf_g *g) {
    wf_company_join(NULL);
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
    struct wf_m *fresh = NULL;
    if (!wf_load(&target->bound)) fresh = target == wf_sched.main ? wf_sched.leader : clean_m(g->m);

    wf_lock(&target->lock, WF_RANK_G);
    bool alive = tid && wf_load(&target->tid) == tid;
    if (alive && fresh && !target->bound) {
        dedicate_locked(fresh, target);
        g->m->count.bindings++;
    }
    struct wf_m *m = alive ? target->bound : NULL;
    if (m && reason >= WF_BOUND_SCHEDULE) wf_or(&target->heritage, 1U << reason);
    if (m && reason > target->binding) {
        wf_record_binding(target->binding, reason);
        wf_store(&target->binding, reason);
    }
    wf_unlock(&target->lock, WF_RANK_G);

    if (fresh && fresh != m && fresh != wf_sched.leader) wf_m_retire(fresh);
    if (m == wf_sched.leader && !wf_swap(&leader_attention, WF_ATTEND_INTERRUPT)) wf_leader_kick();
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
    dedicate_locked(m, child);
    parent->m->count.bindings++;
    return true;
}

struct wf_g *wf_g_bound_to(long task) {
    WF_EACH_M(m) if (wf_load(&m->tid) == task) return wf_load(&m->bound_g);
    return NULL;
}
