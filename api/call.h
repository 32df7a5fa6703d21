/* How a function of weft.h enters the runtime and waits there.
 * Throughout api/, `g` is NULL where the host forces native threads. */
#ifndef WF_API_CALL_H
#define WF_API_CALL_H

#include "api/weft.h"
#include "shim/posix/interpose.h"

/* Atomic. The API has been used in this process, and the scheduler is not being shaken. */
extern WF_NEAR bool wf_api_plain;

void wf_api_prepare_slow(void);

/* Wakes weft if need be, and returns the calling G. */
static inline struct wf_g *wf_api_prepare(void) {
    if (wf_unlikely(!wf_load_acquire(&wf_api_plain))) wf_api_prepare_slow();
    return wf_current();
}

/* Likewise, and starts a critical section, which wf_end ends. */
static inline struct wf_g *wf_api_begin(void) {
    struct wf_g *g = wf_api_prepare();
    wf_begin(g);
    return g;
}

enum wf_wake wf_api_sleep_slow(struct wf_waiter *waiter, enum wf_wake wake, int64_t deadline);

/* wf_wait_sleep, until the waiter is woken or has withdrawn at the deadline; it keeps its place
 * while signal handlers run. End the critical section with wf_end(waiter->g). */
static inline enum wf_wake wf_api_sleep(struct wf_waiter *waiter, bool committed,
                                        int64_t deadline) {
    enum wf_wake wake = wf_wait_sleep(waiter, committed, (struct wf_deadline){deadline, false});
    return wf_likely(wake == WF_WOKEN) ? wake : wf_api_sleep_slow(waiter, wake, deadline);
}

/* Follows wf_wait_begin_for, and ends the critical section too. */
static inline void wf_api_wait_and_end(struct wf_waiter *waiter, int64_t deadline) {
    wf_wait_enqueue(waiter);
    wf_api_sleep(waiter, wf_wait_commit(waiter), deadline);
    wf_end(waiter->g);
}

/* Calls run(argument) and then finish(object), even if the thread exits in between. */
void wf_api_run_then(void (*run)(void *), void *argument, void (*finish)(void *), void *object);

/* Starts a thread of weft's own, which takes none of the program's signals. */
bool wf_api_start_helper(void (*run)(void *));

/* weft_cond_wait with a deadline. */
int wf_cond_wait_until(weft_cond *cond, weft_mutex *mutex, int64_t deadline);

/* For a function that makes an object. */
static inline void *wf_api_fail(int error) {
    errno = error;
    return NULL;
}

#endif
