/* Timers and tickers: an alarm that sends on a channel of one element. Stopping empties that under
 * the alarms' lock, so to the program a value is sent only at the moment that it is received. */
#include "api/alarm.h"
#include "api/chan.h"

#include <stdlib.h>

struct weft_timer {
    struct wf_api_alarm alarm;
    weft_chan chan;
    int64_t element; /* the channel's buffer */
    bool ticks;      /* no writes after set-up */
};

static void send_time(struct wf_api_alarm *alarm) {
    wf_chan_try(&wf_container(alarm, weft_timer, alarm)->chan, true, &alarm->due);
}

static bool stop_locked(weft_timer *timer) {
    bool unreceived = wf_chan_try(&timer->chan, false, NULL) == 0;
    return wf_alarm_clear_locked(&timer->alarm) || unreceived;
}

bool weft_timer_stop(weft_timer *timer) {
    if (!timer) return false;
    wf_alarms_lock();
    bool stopped = stop_locked(timer);
    wf_alarms_unlock();
    return stopped;
}

int weft_timer_reset(weft_timer *timer, int64_t duration) {
    if (!timer || (timer->ticks && duration <= 0)) return EINVAL;
    int64_t due = wf_time_add(weft_now(), wf_max(duration, 0));
    wf_alarms_lock();
    stop_locked(timer);
    int error = wf_alarm_set_locked(&timer->alarm, due, timer->ticks ? duration : 0);
    wf_alarms_unlock();
    return error;
}

static weft_timer *make(int64_t duration, bool ticks) {
    weft_timer *timer = malloc(sizeof *timer);
    if (!timer) return NULL;
    *timer = (weft_timer){.alarm.ring = send_time,
                          .chan = {.buffer = (char *)&timer->element,
                                   .element_size = sizeof timer->element,
                                   .capacity = 1,
                                   .receive_only = true},
                          .ticks = ticks};
    int error = weft_timer_reset(timer, duration);
    if (!error) return timer;
    free(timer);
    return wf_api_fail(error);
}

weft_timer *weft_timer_make(int64_t duration) {
    return make(duration, false);
}

weft_timer *weft_ticker_make(int64_t period) {
    return make(period, true);
}

weft_chan *weft_timer_chan(weft_timer *timer) {
    return timer ? &timer->chan : NULL;
}

void weft_timer_free(weft_timer *timer) {
    weft_timer_stop(timer);
    free(timer);
}
