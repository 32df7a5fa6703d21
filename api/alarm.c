#include "api/alarm.h"

/* The thread outlives the last alarm by this, so that timeouts in a row do not each start one. */
#define LINGER_NS (50 * WF_MS)

/* Guarded by mutex. */
static struct {
    weft_mutex mutex;
    weft_cond changed;
    struct wf_heap heap;
    bool running;
    int64_t wakes_at;
} alarms;

static void lock(void) {
    weft_mutex_lock(&alarms.mutex);
}

void wf_alarms_unlock(void) {
    weft_mutex_unlock(&alarms.mutex);
}

/* A fork child has no alarms, as it has none of the kernel's timers. */
static void forget_alarms(void) {
    while (wf_heap_pop_due(&alarms.heap, WF_NEVER)) continue;
    alarms.running = false;
    alarms.mutex.word_ = 0;
}

static void watch_forks(void) {
    pthread_atfork(lock, wf_alarms_unlock, forget_alarms);
}

void wf_alarms_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock();
}

static bool add(struct wf_api_alarm *alarm) {
    struct wf_g *g = wf_api_begin(); /* the heap grows by the runtime's own system calls */
    bool added = wf_heap_add(&alarms.heap, &alarm->timer, wf_min(alarm->due, WF_NEVER - 1));
    wf_end(g);
    return added;
}

static void ring_due(int64_t now) {
    for (struct wf_timer *timer; (timer = wf_heap_pop_due(&alarms.heap, now));) {
        struct wf_api_alarm *alarm = wf_container(timer, struct wf_api_alarm, timer);
        alarm->ring(alarm);
        if (!alarm->period) continue;
        alarm->due = wf_time_add(now - (now - alarm->due) % alarm->period, alarm->period);
        add(alarm); /* into the room that it has just left */
    }
}

static void serve(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "weft timers");
    lock();
    for (bool idle = false; !idle || alarms.heap.count;) {
        int64_t now = weft_now();
        ring_due(now);
        bool empty = !alarms.heap.count;
        alarms.wakes_at = empty ? now + LINGER_NS : wf_heap_earliest(&alarms.heap);
        idle = wf_cond_wait_until(&alarms.changed, &alarms.mutex, alarms.wakes_at) && empty;
    }
    alarms.running = false;
    wf_alarms_unlock();
}

int wf_alarm_set_locked(struct wf_api_alarm *alarm, int64_t due, int64_t period) {
    alarm->due = due;
    alarm->period = period;
    if (!period && due <= weft_now()) {
        alarm->ring(alarm);
        return 0;
    }
    if (!alarms.running) alarms.running = wf_api_start_helper(serve);
    if (!alarms.running || !add(alarm)) return EAGAIN;
    if (due < alarms.wakes_at) weft_cond_signal(&alarms.changed);
    return 0;
}

bool wf_alarm_clear_locked(struct wf_api_alarm *alarm) {
    if (!alarm->timer.position) return false;
    wf_heap_remove(&alarms.heap, &alarm->timer);
    if (!alarms.heap.count && alarms.wakes_at > weft_now() + LINGER_NS)
        weft_cond_signal(&alarms.changed);
    return true;
}
