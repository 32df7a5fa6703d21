#include "runtime/poll/alarm.h"

#include <sys/timerfd.h>

#define SET_TRIES 3
#define WARY_TIMEOUT_MS 250

void wf_alarm_init(struct wf_alarm *alarm, enum wf_own timer) {
    *alarm = (struct wf_alarm){.timer = timer, .armed = WF_NEVER, .wanted = WF_NEVER};
}

/* Nothing else may wake the sleeper, so a refusal is not taken for an answer at once. */
static bool set_timer(struct wf_alarm *alarm, int64_t when) {
    struct itimerspec setting = {.it_value = wf_timespec(when == WF_NEVER ? 0 : when)};
    struct wf_own_use timer = wf_own_hold(alarm->timer);
    long error = -EAGAIN;
    for (int tries = 0; error && tries < SET_TRIES; tries++)
        error = wf_sys(timerfd_settime, timer.fd, TFD_TIMER_ABSTIME, &setting, NULL);
    if (error) wf_sys(read, timer.fd, &(uint64_t){0}, sizeof(uint64_t)); /* or it rings for ever */
    wf_own_drop(timer);
    wf_store(&alarm->refused, error != 0);
    return !error;
}

static void request(struct wf_alarm *alarm, int64_t when, bool may_postpone) {
    wf_lock(&alarm->lock, WF_RANK_ALARM);
    when = wf_max(wf_min(when, alarm->wanted), WF_AT_ONCE);
    wf_store(&alarm->wanted, when);
    bool moves = when < alarm->armed || (may_postpone && when != alarm->armed);
    if (moves && set_timer(alarm, when)) alarm->armed = when;
    wf_unlock(&alarm->lock, WF_RANK_ALARM);
}

void wf_alarm_by(struct wf_alarm *alarm, int64_t when) {
    request(alarm, when, false);
}

void wf_alarm_beware(struct wf_alarm *alarm) {
    wf_store_fenced(&alarm->wary, true);
    wf_alarm_by(alarm, WF_AT_ONCE);
}

int wf_alarm_timeout_ms(const struct wf_alarm *alarm) {
    if (!wf_load(&alarm->refused)) return wf_load(&alarm->wary) ? WARY_TIMEOUT_MS : -1;
    return wf_load(&alarm->wanted) != WF_AT_ONCE;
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
