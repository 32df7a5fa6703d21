#include "runtime/task/stand_in.h"

#include "runtime/core/state.h"
#include "runtime/task/kick.h"

#include <linux/futex.h>
#include <sys/wait.h>

/* How long after an errand it first asks whether it is still needed. Then ever more rarely. */
#define FIRST_LOOK_NS (400 * WF_MS)

/* Any signal in the process stirs every task that sleeps on the signalfd, and beside busy Ms that
 * delays the preemption which the signal was for. So while Ms are being kicked, the leader dozes
 * and only looks now and then. */
#define DOZE_NS (20 * WF_MS)

/* All atomic. */
static WF_STATE uint32_t leader_attention;
static WF_STATE bool leader_listens, kicked_lately;

static bool run_errand(struct wf_m *m) {
    struct wf_errand *errand = wf_load_acquire(&m->errand);
    if (!errand) return false;
    errand->result = errand->function(errand->argument);
    wf_store_release(&m->errand, NULL);
    wf_note_post(&m->errand_done);
    return true;
}

static bool has_children(void) {
    siginfo_t unused;
    return wf_sys(waitid, P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD,
                  NULL) != -ECHILD;
}

/* Holding the G's lock takes being at work. */
static bool resign(struct wf_m *m) {
    struct wf_g *g = wf_load(&m->stands_for);
    if (!g || has_children()) return false;
    wf_company_join(m);
    wf_lock(&g->lock, WF_RANK_G);
    bool free = m->stands_for == g && !m->errand;
    if (free) wf_stand_in_take_locked(g);
    wf_unlock(&g->lock, WF_RANK_G);
    wf_company_leave();
    return free;
}

/* Its note is posted for an errand, for the G's end, and when the G is bound and ready to run. The
 * G waits for its errand, so no two of those are under way at once. */
void wf_stand_in(struct wf_m *m) {
    for (int64_t patience = FIRST_LOOK_NS; run_errand(m); patience = FIRST_LOOK_NS)
        for (; !wf_note_sleep(&m->note, wf_time_add(wf_now(), patience)); patience *= 2)
            if (resign(m)) return;
}

static bool doze(void) {
    if (wf_load(&leader_listens)) return false;
    struct timespec length = wf_timespec(DOZE_NS);
    struct wf_call call = {SYS_futex,
                           {(long)&leader_attention, FUTEX_WAIT_PRIVATE, 0, (long)&length}};
    if (wf_own_syscall_interruptible(&call, &leader_attention) == -ETIMEDOUT &&
        !wf_swap(&kicked_lately, false))
        wf_store(&leader_listens, true);
    return true;
}

void wf_leader_note_kick(void) {
    if (!wf_load(&kicked_lately)) wf_store(&kicked_lately, true);
    if (wf_load(&leader_listens) && wf_swap(&leader_listens, false)) wf_leader_kick();
}

/* Signals can be sent to the leader alone: by a timer from before weft woke, or by another process
 * that names the main thread. */
static void listen_for_signals(struct wf_m *leader) {
    int timeout = doze() ? 0 : -1;
    struct wf_own_use own = wf_own_hold(WF_OWN_LEADER);
    struct wf_call call = {SYS_epoll_wait, {own.fd, (long)leader->events, 1, timeout}};
    long events = wf_own_syscall_interruptible(&call, &leader_attention);
    wf_own_drop(own);
    if (events > 0) wf_sched.config.signals_arrived(leader);
}

void wf_leader_stand_in(struct wf_m *leader) {
    wf_store(&leader_listens, true);
    for (;; listen_for_signals(leader)) {
        wf_store_fenced(&leader_attention, 0); /* we see the reason, or the next wait sees this */
        run_errand(leader);
        if (!wf_load_acquire(&leader->stands_for) && !wf_load(&leader->errand)) return;
    }
}

/* Without it /proc/self stops working and the process looks dead, so it goes only if a child may be
 * waiting to hear of that. */
void wf_leader_outlive_main(struct wf_m *leader) {
    if (!has_children())
        for (;;) wf_note_sleep(&leader->note, WF_NEVER);
}

void wf_leader_kick(void) {
    while (!wf_m_kick(wf_sched.leader, wf_load(&wf_sched.leader->state))) continue;
}

void wf_leader_alert(void) {
    wf_store_fenced(&leader_attention, WF_ATTEND_INTERRUPT);
    wf_leader_kick();
}

static struct wf_m *stand_in_of_locked(const struct wf_g *g) {
    if (g->has_stand_in) WF_EACH_M(m) if (wf_load(&m->stands_for) == g) return m;
    return NULL;
}

struct wf_m *wf_stand_in_take_locked(struct wf_g *g) {
    struct wf_m *m = stand_in_of_locked(g);
    if (m) wf_store_release(&m->stands_for, NULL);
    wf_store(&g->has_stand_in, false);
    return m;
}

struct wf_m *wf_stand_in_assign(struct wf_g *g, struct wf_m *fresh, struct wf_errand *errand) {
    wf_lock(&g->lock, WF_RANK_G);
    struct wf_m *m = stand_in_of_locked(g);
    if (!m && !g->bound && (m = fresh)) {
        wf_store(&m->dedicated, true);
        wf_store(&m->stands_for, g);
        wf_store(&g->has_stand_in, true);
    }
    if (m) wf_store_release(&m->errand, errand);
    wf_unlock(&g->lock, WF_RANK_G);
    return m;
}

void wf_m_lose_g(struct wf_m *m) {
    wf_store(&m->bound_g, NULL);
    if (m == wf_sched.leader) wf_leader_alert();
    wf_note_post(&m->note);
}

void wf_m_unbound(struct wf_m *m) {
    if (!m->was_bound) return;
    wf_add(&wf_sched.bound_ms, -1);
    wf_company_leave();
}
