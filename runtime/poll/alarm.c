#include "runtime/poll/alarm.h"

#include <sys/timerfd.h>

#define SET_TRIES 3

void wf_alarm_init(struct wf_alarm *alarm, enum wf_own timer) {
    *alarm = (struct wf_alarm){.timer = timer, .armed = WF_NEVER, .wanted = WF_NEVER};
}

/* Nothing else would wake the sleeper, so a refusal is not taken for an answer at once. */
static bool set_timer(enum wf_own which, int64_t when) {
    struct itimerspec setting = {.it_value = wf_timespec(when == WF_NEVER ? 0 : when)};
    struct wf_own_use timer = wf_own_hold(which);
    long error = -EAGAIN;
    for (int tries = 0; error && tries < SET_TRIES; tries++)
        error = wf_sys(timerfd_settime, timer.fd, TFD_TIMER_ABSTIME, &setting, NULL);
    wf_own_drop(timer);
    return !error;
}

static void request(struct wf_alarm *alarm, int64_t when, bool may_postpone) {
    wf_lock(&alarm->lock, WF_RANK_ALARM);
    when = wf_max(wf_min(when, alarm->wanted), WF_AT_ONCE);
    wf_store(&alarm->wanted, when);
    bool moves = when < alarm->armed || (may_postpone && when != alarm->armed);
    if (moves && set_timer(alarm->timer, when)) alarm->armed = when;
    wf_unlock(&alarm->lock, WF_RANK_ALARM);
}

void wf_alarm_by(struct wf_alarm *alarm, int64_t when) {
    request(alarm, when, false);
}

void wf_alarm_forget(struct wf_alarm *alarm) {
    wf_lock(&alarm->lock, WF_RANK_ALARM);
    wf_store(&alarm->wanted, WF_NEVER);
    wf_unlock(&alarm->lock, WF_RANK_ALARM);
    wf_fence(); /* a task that skips wf_alarm_by for the old hint has its reason seen by now */
}

void wf_alarm_arm(struct wf_alarm *alarm, int64_t when) {
    request(alarm, when, true);
}
