#include "runtime/time/timers.h"

#include "runtime/core/doorbell.h"
#include "runtime/core/tuning.h"
#include "runtime/wait/claim.h"

#include <sys/timerfd.h>

static void unlock_timers(struct wf_p *p) {
    wf_store(&p->timer_next, wf_heap_earliest(&p->timers));
    wf_unlock(&p->timer_lock, WF_RANK_TIMERS);
}

bool wf_timer_start(struct wf_p *p, struct wf_g *g, int64_t when) {
    wf_lock(&p->timer_lock, WF_RANK_TIMERS);
    bool added = wf_heap_add(&p->timers, &g->timer, wf_min(when, WF_NEVER - 1));
    unlock_timers(p);
    return added;
}

bool wf_timer_stop(struct wf_p *p, struct wf_g *g) {
    if (!wf_load(&g->timer.position)) return false;
    wf_lock(&p->timer_lock, WF_RANK_TIMERS);
    bool waiting = g->timer.position;
    if (waiting) wf_heap_remove(&p->timers, &g->timer);
    unlock_timers(p);
    return waiting;
}

void wf_timers_expire(struct wf_p *p, int64_t now, struct wf_list *claimed) {
    while (wf_load(&p->timer_next) <= now) {
        wf_lock(&p->timer_lock, WF_RANK_TIMERS);
        struct wf_timer *timer = wf_heap_pop_due(&p->timers, now);
        unlock_timers(p);
        struct wf_g *g = timer ? wf_container(timer, struct wf_g, timer) : NULL;
        if (g && wf_unpark(g)) wf_list_push(claimed, &g->link);
    }
}

int64_t wf_timers_earliest(void) {
    int64_t earliest = WF_NEVER;
    WF_EACH_P(p) earliest = wf_min(earliest, wf_load(&p->timer_next));
    return earliest;
}

void wf_timers_cover(int64_t when) {
    if (when == WF_NEVER) return;
    when = wf_time_add(when, WF_TIMER_SLACK_NS);
    wf_fence(); /* pairs with wf_alarm_forget: the sleeper sees the timer, or we see no alarm */
    if (!wf_load(&wf_sched.polling) || !wf_any_idle_p())
        wf_sysmon_by(when);
    else if (when < wf_load(&wf_sched.poller_alarm.wanted))
        wf_alarm_by(&wf_sched.poller_alarm, when);
}

void wf_timers_watch_clock(void) {
    struct itimerspec never = {.it_value = wf_timespec(WF_NEVER - WF_SECOND)};
    struct wf_own_use timer = wf_own_hold(WF_OWN_CLOCK_CHANGE);
    wf_sys(timerfd_settime, timer.fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
    wf_own_drop(timer);
}
