/* Calls at a given time, for timers and contexts.
 *
 * The runtime's own timers only end a G's park, and native threads have none. So one thread sleeps
 * until the earliest alarm is due. It exists only while alarms do, and so hides no deadlock and
 * keeps no process alive. A thread for each timer would cost two pages each. */
#ifndef WF_API_ALARM_H
#define WF_API_ALARM_H

#include "api/call.h"
#include "runtime/core/heap.h"

/* Guarded by the lock below. All zeroes but `ring` is an alarm that is not set. */
struct wf_api_alarm {
    struct wf_timer timer;
    int64_t due, period; /* a period of 0 rings once */
    /* Runs under the lock, and must not wait for the program. */
    void (*ring)(struct wf_api_alarm *alarm);
};

/* One lock for all alarms. It is a weft_mutex, and comes before any context's. */
void wf_alarms_lock(void);
void wf_alarms_unlock(void);

/* The alarm must not be set. One that is due rings at once. Returns 0 or EAGAIN. */
int wf_alarm_set_locked(struct wf_api_alarm *alarm, int64_t due, int64_t period);

/* Returns whether it was set. */
bool wf_alarm_clear_locked(struct wf_api_alarm *alarm);

#endif
