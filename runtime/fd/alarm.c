/* There is no lock, since it would be held across a system call, perhaps by a task that then loses
 * its CPU for long. Setters may so reach the kernel in any order, but each looks at `wanted` again
 * afterwards and repeats itself if that has moved. So the last call is always a current one. */
#include "runtime/fd/alarm.h"

#include <sys/timerfd.h>

#define SET_TRIES 3

void wf_alarm_init(struct wf_alarm *alarm, enum wf_own timer) {
    *alarm = (struct wf_alarm){.timer = timer, .armed = WF_NEVER, .wanted = WF_NEVER};
}

/* Nothing else may wake the sleeper, so a refusal is not taken for an answer at once. */
static void set_timer(const struct wf_alarm *alarm, int64_t when) {
    struct itimerspec setting = {.it_value = wf_timespec(when == WF_NEVER ? 0 : when)};
    struct wf_own_use timer = wf_own_hold(alarm->timer);
    for (int tries = 0; tries < SET_TRIES; tries++)
        if (!wf_sys(timerfd_settime, timer.fd, TFD_TIMER_ABSTIME, &setting, NULL)) break;
    wf_own_drop(timer);
}

static void tell_kernel(struct wf_alarm *alarm) {
    wf_add(&alarm->setters, 1); /* a requester sees this, or we see its request */
    int64_t when;
    do {
        when = wf_load(&alarm->wanted);
        set_timer(alarm, when);
        wf_store_fenced(&alarm->armed, when);
    } while (wf_load(&alarm->wanted) != when);
    wf_add(&alarm->setters, -1);
}

static void request(struct wf_alarm *alarm, int64_t when, bool may_postpone) {
    int64_t wanted = wf_load(&alarm->wanted);
    do when = wf_max(wf_min(when, wanted), WF_AT_ONCE);
    while (!wf_cas(&alarm->wanted, &wanted, when));
    bool settled = !wf_load_acquire(&alarm->setters);
    int64_t armed = wf_load(&alarm->armed);
    if (!settled || when < armed || (may_postpone && when != armed)) tell_kernel(alarm);
}

void wf_alarm_by(struct wf_alarm *alarm, int64_t when) {
    request(alarm, when, false);
}

void wf_alarm_forget(struct wf_alarm *alarm) {
    /* With the fence, a task that skips wf_alarm_by for the old hint has its reason seen by now. */
    wf_store_fenced(&alarm->wanted, WF_NEVER);
}

void wf_alarm_arm(struct wf_alarm *alarm, int64_t when) {
    request(alarm, when, true);
}
