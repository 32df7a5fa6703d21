#include "api/call.h"

#include "shim/observe/observe.h"
#include "shim/start/wake.h"

WF_STATE bool wf_api_plain;
static WF_STATE bool started; /* atomic */

/* A fork on native threads does not pass the gate, so nothing else drops the parent's waiters. */
static void forget_native_waiters(void) {
    if (wf_awake()) return;
    wf_buckets = NULL;
    wf_api_plain = started = false;
}

static void set_up_once(void) {
    wf_deadlock_fatal_by_default();
    pthread_atfork(NULL, NULL, forget_native_waiters);
    if (wf_awake()) return;
    wf_stamp_calibrate_begin(); /* the mutex tells starvation by stamps */
    wf_stamp_calibrate_end();
}

void wf_api_prepare_slow(void) {
    if (!wf_load_acquire(&started)) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        int saved = errno;
        wf_wake_now();
        pthread_once(&once, set_up_once);
        errno = saved;
        /* Each publishes the wait table to the acquire that tests it. */
        wf_store_release(&started, true);
        wf_store_release(&wf_api_plain, !wf_process.shaken);
    }
    if (wf_current() && wf_process.shaken) wf_shake_now(wf_current());
}

enum wf_wake wf_api_sleep_slow(struct wf_waiter *waiter, enum wf_wake wake, int64_t deadline) {
    if (wake == WF_INTERRUPTED)
        wake = wf_wait_past_signals(waiter, (struct wf_deadline){deadline, false}, false,
                                    wf_wait_abandon);
    return wake == WF_TIMED_OUT && wf_wait_withdraw(waiter) ? WF_TIMED_OUT : WF_WOKEN;
}

void wf_api_run_then(void (*run)(void *), void *argument, void (*finish)(void *), void *object) {
    struct _pthread_cleanup_buffer cleanup;
    _pthread_cleanup_push(&cleanup, finish, object);
    run(argument);
    _pthread_cleanup_pop(&cleanup, 1);
}
