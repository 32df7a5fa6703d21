/* The time at which a sleeping task wakes, which other tasks can bring forward.
 *
 * It is a timerfd in the epoll set that the task sleeps on. Against a timeout and an eventfd it
 * saves a wake-up whenever the deadline moves, and it has no timer slack. */
#ifndef WF_FD_ALARM_H
#define WF_FD_ALARM_H

#include "runtime/base/clock.h"
#include "runtime/base/lock.h"
#include "runtime/fd/own_fd.h"

#define WF_AT_ONCE 1

struct wf_alarm {
    enum wf_own timer; /* no writes after set-up */
    /* Atomic. */
    int64_t wanted;   /* the earliest request since wf_alarm_forget */
    int64_t armed;    /* what the kernel has, while there are no setters */
    uint32_t setters; /* tasks that are telling the kernel */
} WF_OWN_LINE;

void wf_alarm_init(struct wf_alarm *alarm, enum wf_own timer);

/* Rings at `when` or earlier. */
void wf_alarm_by(struct wf_alarm *alarm, int64_t when);

/* The sleeper calls wf_alarm_forget, then works out when it must wake, then calls wf_alarm_arm
 * and sleeps. A wf_alarm_by that comes after the first call is honoured. */
void wf_alarm_forget(struct wf_alarm *alarm);
void wf_alarm_arm(struct wf_alarm *alarm, int64_t when);

#endif
