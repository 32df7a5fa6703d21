#include "runtime/monitor/sysmon.h"

#include "runtime/core/doorbell.h"
#include "runtime/core/gtable.h"
#include "runtime/core/tuning.h"
#include "runtime/mem/gate_stack.h"
#include "runtime/mem/stack.h"
#include "runtime/park/filters.h"
#include "runtime/park/park.h"
#include "runtime/policy/watch.h"
#include "runtime/task/kick.h"
#include "runtime/task/machine.h"
#include "runtime/task/masks.h"
#include "runtime/time/timers.h"

#include <linux/membarrier.h>
#include <poll.h>

#define RETIRE_INTERVAL_NS (200 * WF_MS)
#define SCAVENGE_INTERVAL_NS (2 * WF_SECOND)
#define ROLL_CALL_INTERVAL_NS (250 * WF_MS)

/* When each chore is due, or 0 while none is planned. */
static WF_STATE struct { int64_t retire_at, scavenge_at, roll_call_at; } chores;

/* Returns whether a chore that recurs while `wanted` is due. */
static bool chore_due(struct wf_watch *s, int64_t *due_at, int64_t interval, bool wanted) {
    if (!*due_at && !wanted) return false;
    if (!*due_at) *due_at = s->now + interval;
    bool due = s->now >= *due_at;
    if (due) *due_at = s->now + interval;
    s->wake_at = wf_min(s->wake_at, *due_at);
    return due;
}

static void do_chores(struct wf_watch *s) {
    if (chore_due(s, &chores.roll_call_at, ROLL_CALL_INTERVAL_NS, wf_load(&wf_sched.ms_may_die)))
        wf_ms_call_roll(s->m);
    if (chore_due(s, &chores.retire_at, RETIRE_INTERVAL_NS, wf_surplus_ms()) &&
        !wf_ms_retire(s->stamp))
        chores.retire_at = 0;
    if (chore_due(s, &chores.scavenge_at, SCAVENGE_INTERVAL_NS, wf_load(&wf_stacks_idle))) {
        wf_company_join(s->m);
        wf_gate_stacks_scavenge();
        if (!wf_stacks_scavenge()) chores.scavenge_at = 0;
        wf_company_leave();
    }
}

static bool any_busy_p(void) {
    WF_EACH_P(p) if (wf_load(&p->m)) return true;
    return false;
}

static bool try_to_rest(void) {
    if (!wf_swap(&wf_sched.resting, true) && any_busy_p() &&
        wf_sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
        return false;
    return !wf_any_work() && !wf_load(&wf_sched.loose_seen);
}

static void tick(struct wf_watch *s) {
    wf_alarm_forget(&wf_sched.sysmon_alarm);
    wf_m_serve(s->m);
    wf_m_follow_open_signals(s->m);
    wf_stamps_check();
    s->now = wf_now();
    s->stamp = wf_stamp();
    wf_watch_ps(s);
    if (!s->active && try_to_rest()) {
        if (any_busy_p()) wf_watch_again_within(s, WF_RESTING_TICK_NS);
    } else {
        if (wf_load(&wf_sched.resting)) wf_store(&wf_sched.resting, false);
        wf_watch_again_within(s, s->probe ? WF_SHORTEST_TICK_NS : s->tick);
    }
    wf_watch_timers(s);
    do_chores(s);
    if (wf_sched.config.watch)
        s->wake_at = wf_min(s->wake_at, wf_sched.config.watch(s->now, s->active || any_busy_p()));
    wf_alarm_arm(&wf_sched.sysmon_alarm, s->wake_at);
}

/* The heaps hold monotonic times, so Gs with real-time deadlines must work theirs out again. One
 * that has read the old clock may not have parked yet, hence the interruption. */
static void clock_changed(struct wf_m *self) {
    wf_timers_watch_clock();
    uint32_t index = 0;
    for (struct wf_g *g; (g = wf_g_next(&index));)
        if (wf_load(&g->realtime)) wf_interrupt(self, g);
}

static void await_events(struct wf_watch *s) {
    struct wf_own_use own = wf_own_hold(WF_OWN_SYSMON);
    bool with_poller = wf_poller_neglected(wf_stamp()) && !wf_load(&wf_sched.woken.length);
    if (with_poller) {
        struct wf_own_use poller = wf_own_hold(WF_OWN_POLLER);
        struct pollfd both[] = {{own.fd, POLLIN, 0}, {poller.fd, POLLIN, 0}};
        wf_sys(poll, both, wf_count(both), -1);
        wf_own_drop(poller);
    }
    struct epoll_event *events = s->m->events;
    long count = wf_sys(epoll_wait, own.fd, events, WF_OWN_COUNT, with_poller ? 0 : -1);
    wf_own_drop(own);
    bool signals = false, clock = false;
    for (long i = 0; i < count; i++) {
        signals |= ~events[i].data.u64 == WF_OWN_SIGNALS;
        clock |= ~events[i].data.u64 == WF_OWN_CLOCK_CHANGE;
    }
    if (!clock && !signals) return;
    wf_company_join(s->m);
    if (clock) clock_changed(s->m);
    wf_sysmon_signal_heard();
    wf_sched.config.signals_arrived(s->m);
    wf_company_leave();
}

void wf_sysmon_run(struct wf_m *m) {
    wf_note_sleep(&m->note, WF_NEVER);
    if (m->retire) return;
    wf_timers_watch_clock();
    for (struct wf_watch s = {.m = m, .tick = WF_TICK_NS, .rescued_at = wf_now()};;
         await_events(&s))
        tick(&s);
}
