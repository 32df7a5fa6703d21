/* sysmon: the M without a P that catches whatever the Ps let slip. It preempts, takes Ps back
 * from blocked system calls, adds Ps during page faults, runs late timers, watches the poller and
 * the signal queue, and gives memory and Ms back.
 *
 * Each tick costs two context switches, so it ticks no more than it must: every millisecond or so
 * while Gs are being queued. It rests for 10 ms at a time while
 * some merely run, and sleeps for good when all are idle. Queueing a G has no fence to spare, so
 * sysmon supplies one for every M, with membarrier, between setting `resting` and its last look. */
#include "runtime/mem/gate_stack.h"
#include "runtime/mem/stack.h"
#include "runtime/sched/internal.h"

#include <linux/membarrier.h>
#include <poll.h>

#define SHORTEST_TICK_NS (20 * WF_US)
#define RESTING_TICK_NS (10 * WF_MS)
#define LONGEST_SHARE_INTERVAL_NS (128 * WF_MS)
#define CALM_NS (200 * WF_MS)
#define LOOSE_SCAN_NS (2 * WF_MS)
#define RETIRE_INTERVAL_NS (200 * WF_MS)
#define SCAVENGE_INTERVAL_NS (2 * WF_SECOND)
#define ROLL_CALL_INTERVAL_NS (250 * WF_MS)
#define SHAKEN_SLICE_NS (200 * WF_US)

struct monitor {
    struct wf_m *m;
    int64_t now, stamp;
    int64_t tick;       /* the interval between ticks, before this one's findings */
    int64_t wake_at;    /* what this tick has found so far */
    int64_t rescued_at; /* when a G was last found waiting beside an idle P */
    int64_t shared_at, share_interval;
    uint32_t idle_when_shared;
    int64_t loose_scan_at, retire_at, scavenge_at, roll_call_at;
    bool active;  /* some P has switched or has work waiting */
    bool probing; /* this tick came early, to see whether a system call is still going on */
    bool probe;
};

static WF_STATE bool signalled; /* atomic */

void wf_sysmon_by(int64_t when) {
    if (when < wf_load(&wf_sched.sysmon_alarm.wanted)) wf_alarm_by(&wf_sched.sysmon_alarm, when);
}

void wf_sysmon_rouse(void) {
    if (wf_swap(&wf_sched.resting, false)) wf_sysmon_by(wf_now() + WF_TICK_NS);
}

void wf_sysmon_signal(void) {
    /* Takes no lock. sysmon blocks this signal, so it only makes its signalfd readable. */
    if (!wf_swap(&signalled, true)) wf_sys(tgkill, wf_sched.pid, wf_sched.sysmon->tid, SIGTRAP);
}

static void wake_within(struct monitor *s, int64_t ns) {
    s->wake_at = wf_min(s->wake_at, s->now + wf_max(ns, SHORTEST_TICK_NS));
}

static void request_reschedule(struct wf_m *m, struct wf_g *g, uint32_t state, int64_t run_start) {
    wf_store(&m->preempt_run, run_start);
    wf_or(&g->frame.attention, WF_ATTEND_RESCHEDULE);
    if (!(state & WF_M_SYSCALL)) wf_m_kick(m, state);
    wf_leader_note_kick();
}

static bool is_urgent(const struct wf_g *g) {
    return g && !wf_load(&g->yielded) && wf_load(&g->typical_run) < WF_LIGHT_RUN_NS;
}

/* How many Gs in the global queue should displace a hog. */
static uint32_t urgent_global_gs(void) {
    uint32_t waiting = wf_load(&wf_sched.woken.length);
    struct wf_link *first = wf_load(&wf_sched.woken.head);
    return first && is_urgent(wf_container(first, struct wf_g, link)) ? waiting : 0;
}

/* On a machine that is short of CPUs, most Ms that seem blocked are only waiting for one, and
 * each retake adds to the shortage. The score tells when to be quick and when patient. */
static void watch_syscall(struct monitor *s, struct wf_p *p, struct wf_m *m, uint32_t state,
                          bool same_run, int64_t run) {
    bool waited_for = wf_runq_has_work(&p->runq) || wf_global_work();
    bool quick = waited_for && wf_load(&wf_sched.retake_score) >= 0;
    if (same_run && state == p->seen_state && !(state & WF_M_RETAKEN) && wf_load(&m->p) == p &&
        (quick || run > WF_SLICE_NS) && wf_cas(&m->state, &state, state | WF_M_RETAKEN)) {
        if (quick) s->tick = SHORTEST_TICK_NS;
        wf_p_hand_off(s->m, p);
    } else if (quick && !s->probing && run > SHORTEST_TICK_NS) {
        s->probe = true;
    }
}

/* Gs with short runs may be independent after all, so now and then some are moved to an idle P.
 * If they only drift back together, that is tried ever more rarely. */
static bool time_to_share(struct monitor *s) {
    if (s->now == s->shared_at) return true;
    if (s->now - s->shared_at < s->share_interval) return false;
    uint32_t idle = wf_load(&wf_sched.idle_ps.length) + wf_load(&wf_sched.spinning);
    bool lasted =
        idle < s->idle_when_shared || s->now - s->shared_at > 2 * LONGEST_SHARE_INTERVAL_NS;
    s->share_interval =
        lasted ? 0 : wf_min(2 * s->share_interval + WF_TICK_NS, LONGEST_SHARE_INTERVAL_NS);
    s->shared_at = s->now;
    s->idle_when_shared = idle;
    return true;
}

/* Threads that start and end at once would only fight over glibc's list of stacks. */
static bool worth_sharing(const struct wf_p *p) {
    if (!wf_runq_length(&p->runq)) return false;
    const struct wf_g *first = wf_runq_at(&p->runq, 0);
    return !first || !wf_load(&first->newborn) || !wf_runs_briefly(first);
}

static void watch_p(struct monitor *s, struct wf_p *p, uint32_t *urgent) {
    struct wf_m *m = wf_load(&p->m);
    bool local = wf_runq_has_work(&p->runq);
    s->active |= local;
    if (!m) {
        if (local) wf_wake_p(s->m);
        return;
    }
    uint32_t state = wf_load_acquire(&m->state); /* before m->p, which a retake depends on */
    struct wf_g *g = wf_load(&m->g);
    int64_t run_start = wf_load(&m->run_start), run = s->stamp - run_start;
    bool same_run = run_start == p->seen_run;
    if (run > WF_SURPRISE_NS) wf_store(&m->unclocked.allowance, 0);
    s->active |= !same_run || !g || state & WF_M_SYSCALL;
    if (state & WF_M_SYSCALL) watch_syscall(s, p, m, state, same_run, run);
    p->seen_state = state;
    p->seen_run = run_start;
    if (!g || wf_load(&p->m) != m) return;
    if (same_run && wf_load(&g->frame.attention) && !(state & WF_M_SYSCALL)) wf_m_kick(m, state);
    if (wf_load(&wf_sched.excess_ps)) {
        request_reschedule(m, g, state, 0);
        wake_within(s, WF_MIN_RUN_NS);
    }
    if (!local && !wf_global_work()) {
        if (same_run && run > RESTING_TICK_NS && !(state & WF_M_SYSCALL) &&
            wf_may_go_solo(s->stamp, 2 * RESTING_TICK_NS))
            request_reschedule(m, g, state, run_start); /* it goes solo as it looks around */
        return;
    }

    if (wf_any_idle_p() || wf_load(&wf_sched.spinning)) {
        bool stuck = run > (wf_load(&p->reserved) ? WF_TICK_NS : SHORTEST_TICK_NS);
        if (stuck && !wf_load(&p->offered)) s->rescued_at = s->now;
        if (stuck || (worth_sharing(p) && time_to_share(s))) {
            wf_store(&p->crowded, true);
            wf_wake_p(s->m);
        }
        if (run < WF_SLICE_NS && !wf_sched.config.shake) return;
    }
    if (!wf_sched.config.shake && !wf_p_hogged(p, s->stamp)) return;
    int64_t allowed = WF_SLICE_NS - wf_load(&g->slice_used);
    bool displace = is_urgent(wf_runq_peek(&p->runq));
    if (!displace && *urgent) displace = true, --*urgent;
    if (displace) allowed = wf_load(&g->hog) ? WF_MIN_RUN_NS : WF_HOG_NS;
    if (wf_sched.config.shake) allowed = wf_random(s->m) % SHAKEN_SLICE_NS;
    int64_t left = run >= WF_LONGEST_RUN_NS ? 0 : allowed - wf_run_so_far(m, run);
    if (left <= allowed / 32)
        request_reschedule(m, g, state, run_start);
    else
        wake_within(s, left == allowed ? wf_max(left, WF_TICK_NS) : left);
}

/* Ms that have come back from the kernel to find no P, and have run on for too long. */
static void watch_loose_ms(struct monitor *s) {
    if (!wf_load(&wf_sched.loose_seen)) return;
    s->active = true;
    if (s->now < s->loose_scan_at) return;
    s->loose_scan_at = s->now + LOOSE_SCAN_NS;
    wf_store_fenced(&wf_sched.loose_seen, false);
    WF_EACH_M(m) {
        uint32_t state = wf_load_acquire(&m->state);
        struct wf_g *g = wf_load(&m->g);
        if (!g || wf_load(&m->p) || wf_load(&m->dedicated) || state & WF_M_SYSCALL) continue;
        wf_store(&wf_sched.loose_seen, true);
        if (s->stamp - wf_load(&m->loose_since) > WF_TICK_NS) request_reschedule(m, g, state, 0);
    }
}

static bool poller_has_m(void) {
    return wf_load(&wf_sched.polling);
}

/* A P that switches should ask the poller itself, but that is not relied on. */
static bool poller_neglected(int64_t stamp) {
    if (!wf_load(&wf_sched.poller_used) || poller_has_m()) return false;
    WF_EACH_P(p)
    if (!wf_p_hogged(p, stamp) && stamp - wf_load(&p->polled_at) < WF_LONGEST_RUN_NS) return false;
    return true;
}

static void collect_work(struct monitor *s) {
    bool timers = false, poller = poller_neglected(s->stamp);
    WF_EACH_P(p) timers |= wf_load(&p->timer_next) <= s->now && wf_p_hogged(p, s->stamp);
    long events = 0;
    if (poller) {
        wf_alarm_forget(&wf_sched.poller_alarm); /* or it keeps the poller readable */
        wf_alarm_arm(&wf_sched.poller_alarm, poller_has_m() ? WF_AT_ONCE : WF_NEVER);
        events = wf_netpoll_fetch(s->m, false);
        wf_wake_p(s->m);
    }
    if (timers || events > 0) {
        struct wf_list claimed = {0};
        wf_company_join(s->m);
        wf_netpoll_announce(s->m, events, &claimed);
        WF_EACH_P(p) if (wf_p_hogged(p, s->stamp)) wf_timers_expire(p, s->now, &claimed);
        wf_company_leave();
        wf_inject(s->m, &claimed);
    }
    if (wf_global_work()) {
        s->active = true;
        wf_wake_p(s->m);
    }
}

static void watch_timers(struct monitor *s) {
    int64_t covered =
        poller_has_m() && wf_any_idle_p() ? wf_load(&wf_sched.poller_alarm.wanted) : WF_NEVER;
    WF_EACH_P(p) {
        int64_t when = wf_time_add(wf_load(&p->timer_next), WF_TIMER_SLACK_NS);
        if (when < covered && wf_p_hogged(p, s->stamp)) wake_within(s, when - s->now);
    }
}

/* Returns whether a chore that recurs while `wanted` is due. *due_at is 0 while none is planned. */
static bool chore_due(struct monitor *s, int64_t *due_at, int64_t interval, bool wanted) {
    if (!*due_at && !wanted) return false;
    if (!*due_at) *due_at = s->now + interval;
    bool due = s->now >= *due_at;
    if (due) *due_at = s->now + interval;
    s->wake_at = wf_min(s->wake_at, *due_at);
    return due;
}

static void do_chores(struct monitor *s) {
    if (chore_due(s, &s->roll_call_at, ROLL_CALL_INTERVAL_NS, wf_load(&wf_sched.ms_may_die)))
        wf_ms_call_roll(s->m);
    if (chore_due(s, &s->retire_at, RETIRE_INTERVAL_NS, wf_surplus_ms()) && !wf_ms_retire(s->stamp))
        s->retire_at = 0;
    if (chore_due(s, &s->scavenge_at, SCAVENGE_INTERVAL_NS, wf_load(&wf_stacks_idle))) {
        wf_company_join(s->m);
        wf_gate_stacks_scavenge();
        if (!wf_stacks_scavenge()) s->scavenge_at = 0;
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
    bool quiet = !wf_global_work() && !wf_load(&wf_sched.loose_seen);
    WF_EACH_P(p) quiet &= !wf_runq_has_work(&p->runq);
    return quiet;
}

static void tick(struct monitor *s) {
    wf_alarm_forget(&wf_sched.sysmon_alarm);
    wf_m_serve(s->m);
    wf_m_follow_open_signals(s->m);
    wf_stamps_check();
    s->now = wf_now();
    s->stamp = wf_stamp();
    s->wake_at = WF_NEVER;
    s->probing = s->probe;
    s->active = s->probe = false;
    bool guesses_wrong = s->now - s->rescued_at < CALM_NS;
    int64_t longest = wf_any_idle_p() && guesses_wrong ? WF_TICK_NS : WF_SLICE_NS;
    s->tick = wf_min(4 * s->tick, wf_sched.config.shake ? SHAKEN_SLICE_NS / 2 : longest);

    if (wf_cover_stalls(s->m, s->now)) wake_within(s, RESTING_TICK_NS);
    collect_work(s);
    uint32_t urgent = urgent_global_gs();
    WF_EACH_P(p) watch_p(s, p, &urgent);
    watch_loose_ms(s);
    if (wf_load(&wf_sched.short_of_ms) && wf_swap(&wf_sched.short_of_ms, false)) {
        wf_call_back_an_m(s->m);
        s->tick = SHORTEST_TICK_NS;
    }
    if (!s->active && try_to_rest()) {
        if (any_busy_p()) wake_within(s, RESTING_TICK_NS);
    } else {
        if (wf_load(&wf_sched.resting)) wf_store(&wf_sched.resting, false);
        wake_within(s, s->probe ? SHORTEST_TICK_NS : s->tick);
    }
    watch_timers(s);
    do_chores(s);
    if (wf_sched.config.watch)
        s->wake_at = wf_min(s->wake_at, wf_sched.config.watch(s->now, s->active || any_busy_p()));
    wf_alarm_arm(&wf_sched.sysmon_alarm, s->wake_at);
}

static void await_events(struct monitor *s) {
    struct wf_own_use own = wf_own_hold(WF_OWN_SYSMON);
    bool with_poller = poller_neglected(wf_stamp()) && !wf_load(&wf_sched.woken.length);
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
    if (clock) wf_timers_clock_changed(s->m);
    /* The flag stays up until the signal has come. One that was left pending would swallow the
     * next, which then wakes nobody. */
    uint64_t set = WF_SIGNAL_BIT(SIGTRAP);
    if (wf_load(&signalled) &&
        wf_sys(rt_sigtimedwait, &set, NULL, &(struct timespec){0}, sizeof set) > 0)
        wf_store_fenced(&signalled, false);
    wf_sched.config.signals_arrived(s->m);
    wf_company_leave();
}

void wf_sysmon_run(struct wf_m *m) {
    wf_note_sleep(&m->note, WF_NEVER);
    if (m->retire) return;
    wf_timers_watch_clock();
    for (struct monitor s = {.m = m, .tick = WF_TICK_NS, .rescued_at = wf_now()};; await_events(&s))
        tick(&s);
}
