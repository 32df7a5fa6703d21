#include "runtime/policy/watch.h"

#include "runtime/core/cputime.h"
#include "runtime/policy/ready.h"
#include "runtime/policy/shortage.h"
#include "runtime/policy/stalls.h"
#include "runtime/poll/netpoll.h"
#include "runtime/sched/procs.h"
#include "runtime/sched/queue.h"
#include "runtime/task/kick.h"
#include "runtime/task/stand_in.h"
#include "runtime/time/timers.h"

#define LONGEST_SHARE_INTERVAL_NS (128 * WF_MS)
/* For so long after a G was found waiting beside an idle P, ticks stay short. */
#define CALM_NS (200 * WF_MS)
#define LOOSE_SCAN_NS (2 * WF_MS)
#define SHAKEN_SLICE_NS (200 * WF_US)

/* What one look has found of a P that runs a G. */
struct sighting {
    struct wf_p *p;
    struct wf_m *m;
    struct wf_g *g;
    uint32_t state;
    int64_t run_start, run;
    bool same_run; /* as at the previous tick */
};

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
static void watch_syscall(struct wf_watch *s, struct wf_p *p, struct wf_m *m, uint32_t state,
                          bool same_run, int64_t run) {
    bool waited_for = wf_runq_has_work(&p->runq) || wf_global_work();
    bool quick = waited_for && wf_load(&wf_sched.retake_score) >= 0;
    if (same_run && state == p->seen_state && !(state & WF_M_RETAKEN) && wf_load(&m->p) == p &&
        (quick || run > WF_SLICE_NS) && wf_cas(&m->state, &state, state | WF_M_RETAKEN)) {
        if (quick) s->tick = WF_SHORTEST_TICK_NS;
        wf_p_hand_off(s->m, p);
    } else if (quick && !s->probing && run > WF_SHORTEST_TICK_NS) {
        s->probe = true;
    }
}

/* Gs with short runs may be independent after all, so now and then some are moved to an idle P.
 * If they only drift back together, that is tried ever more rarely. */
static bool time_to_share(struct wf_watch *s) {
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

/* A G that runs for long with nobody waiting goes solo as it looks around. */
static void suggest_solo(const struct wf_watch *s, const struct sighting *seen) {
    if (seen->same_run && seen->run > WF_RESTING_TICK_NS && !(seen->state & WF_M_SYSCALL) &&
        wf_may_go_solo(s->stamp, 2 * WF_RESTING_TICK_NS))
        request_reschedule(seen->m, seen->g, seen->state, seen->run_start);
}

static void share_with_idle_p(struct wf_watch *s, struct wf_p *p, int64_t run) {
    bool stuck = run > (wf_load(&p->reserved) ? WF_TICK_NS : WF_SHORTEST_TICK_NS);
    if (stuck && !wf_load(&p->offered)) s->rescued_at = s->now;
    if (!stuck && !(worth_sharing(p) && time_to_share(s))) return;
    wf_store(&p->crowded, true);
    wf_wake_p(s->m);
}

/* How long the G may run while others wait. *urgent counts down the Gs of the global queue that
 * have yet to displace a hog. */
static int64_t allowance(struct wf_watch *s, const struct sighting *seen, uint32_t *urgent) {
    bool displace = is_urgent(wf_runq_peek(&seen->p->runq));
    if (!displace && *urgent) displace = true, --*urgent;
    if (wf_sched.config.shake) return wf_random(s->m) % SHAKEN_SLICE_NS;
    if (displace) return wf_load(&seen->g->hog) ? WF_MIN_RUN_NS : WF_HOG_NS;
    return WF_SLICE_NS - wf_load(&seen->g->slice_used);
}

static void limit_run(struct wf_watch *s, const struct sighting *seen, int64_t allowed) {
    int64_t left = seen->run >= WF_LONGEST_RUN_NS ? 0 : allowed - wf_run_so_far(seen->m, seen->run);
    if (left <= allowed / 32)
        request_reschedule(seen->m, seen->g, seen->state, seen->run_start);
    else
        wf_watch_again_within(s, left == allowed ? wf_max(left, WF_TICK_NS) : left);
}

/* Takes the P from a blocked call on the way. False unless it goes on running a G. */
static bool look_at(struct wf_watch *s, struct wf_p *p, struct wf_m *m, struct sighting *seen) {
    *seen = (struct sighting){.p = p, .m = m};
    seen->state = wf_load_acquire(&m->state); /* before m->p, which a retake depends on */
    seen->g = wf_load(&m->g);
    seen->run_start = wf_load(&m->run_start);
    seen->run = s->stamp - seen->run_start;
    seen->same_run = seen->run_start == p->seen_run;
    if (seen->run > WF_SURPRISE_NS) wf_store(&m->unclocked.allowance, 0);
    s->active |= !seen->same_run || !seen->g || seen->state & WF_M_SYSCALL;
    if (seen->state & WF_M_SYSCALL) watch_syscall(s, p, m, seen->state, seen->same_run, seen->run);
    p->seen_state = seen->state;
    p->seen_run = seen->run_start;
    return seen->g && wf_load(&p->m) == m;
}

static void watch_p(struct wf_watch *s, struct wf_p *p, uint32_t *urgent) {
    struct wf_m *m = wf_load(&p->m);
    bool local = wf_runq_has_work(&p->runq), shake = wf_sched.config.shake;
    struct sighting seen;
    s->active |= local;
    if (!m && local) wf_wake_p(s->m);
    if (!m || !look_at(s, p, m, &seen)) return;
    if (seen.same_run && wf_load(&seen.g->frame.attention) && !(seen.state & WF_M_SYSCALL))
        wf_m_kick(m, seen.state);
    if (wf_load(&wf_sched.excess_ps)) {
        request_reschedule(m, seen.g, seen.state, 0);
        wf_watch_again_within(s, WF_MIN_RUN_NS);
    }
    if (!local && !wf_global_work()) {
        suggest_solo(s, &seen);
        return;
    }
    if (wf_any_idle_p() || wf_load(&wf_sched.spinning)) {
        share_with_idle_p(s, p, seen.run);
        if (seen.run < WF_SLICE_NS && !shake) return;
    }
    if (shake || wf_p_hogged(p, s->stamp)) limit_run(s, &seen, allowance(s, &seen, urgent));
}

/* Ms that have come back from the kernel to find no P, and have run on for too long. */
static void watch_loose_ms(struct wf_watch *s) {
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

bool wf_poller_neglected(int64_t stamp) {
    if (!wf_load(&wf_sched.poller_used) || poller_has_m()) return false;
    WF_EACH_P(p)
    if (!wf_p_hogged(p, stamp) && stamp - wf_load(&p->polled_at) < WF_LONGEST_RUN_NS) return false;
    return true;
}

static void collect_work(struct wf_watch *s) {
    bool timers = false, poller = wf_poller_neglected(s->stamp);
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

void wf_watch_timers(struct wf_watch *s) {
    int64_t covered =
        poller_has_m() && wf_any_idle_p() ? wf_load(&wf_sched.poller_alarm.wanted) : WF_NEVER;
    WF_EACH_P(p) {
        int64_t when = wf_time_add(wf_load(&p->timer_next), WF_TIMER_SLACK_NS);
        if (when < covered && wf_p_hogged(p, s->stamp)) wf_watch_again_within(s, when - s->now);
    }
}

void wf_watch_ps(struct wf_watch *s) {
    s->wake_at = WF_NEVER;
    s->probing = s->probe;
    s->active = s->probe = false;
    bool guesses_wrong = s->now - s->rescued_at < CALM_NS;
    int64_t longest = wf_any_idle_p() && guesses_wrong ? WF_TICK_NS : WF_SLICE_NS;
    s->tick = wf_min(4 * s->tick, wf_sched.config.shake ? SHAKEN_SLICE_NS / 2 : longest);

    if (wf_cover_stalls(s->m, s->now)) wf_watch_again_within(s, WF_RESTING_TICK_NS);
    collect_work(s);
    uint32_t urgent = urgent_global_gs();
    WF_EACH_P(p) watch_p(s, p, &urgent);
    watch_loose_ms(s);
    if (wf_load(&wf_sched.short_of_ms) && wf_swap(&wf_sched.short_of_ms, false)) {
        wf_call_back_an_m(s->m);
        s->tick = WF_SHORTEST_TICK_NS;
    }
}
