#include "shim/posix/interpose.h"

#include "runtime/park/bind.h"
#include "runtime/policy/next.h"
#include "shim/core/shared_memory.h"

#include <linux/futex.h>

void wf_shake_now(struct wf_g *g) {
    wf_begin(g);
    wf_shake(g);
    wf_end(g);
}

void wf_test_cancel(struct wf_g *g) {
    if (wf_cancel_asked(g)) wf_store_fenced(&wf_thread_of(g)->cancel, WF_CANCEL_SEEN);
    pthread_testcancel();
}

void wf_wait_abandon(void *argument) {
    struct wf_waiter *waiter = argument;
    wf_begin(waiter->g);
    wf_wait_withdraw(waiter);
    wf_end(waiter->g);
}

enum wf_wake wf_wait_past_signals(struct wf_waiter *waiter, struct wf_deadline deadline,
                                  bool cancellable, void (*abandon)(void *)) {
    struct wf_g *g = waiter->g;
    enum wf_wake wake;
    do {
        struct _pthread_cleanup_buffer cleanup;
        _pthread_cleanup_push(&cleanup, abandon, waiter);
        wf_store(&waiter->away, true);
        wf_end(g);
        if (cancellable) wf_test_cancel(g);
        if (wf_current() != g) { /* a handler has forked, and this is the child */
            _pthread_cleanup_pop(&cleanup, 0);
            waiter->g = NULL;
            waiter->outcome = WF_SIGNALLED;
            return WF_WOKEN;
        }
        wf_begin(g);
        wf_store(&waiter->away, false);
        _pthread_cleanup_pop(&cleanup, 0);
        wake = cancellable && wf_cancel_asked(g) ? WF_INTERRUPTED
                                                 : wf_wait_sleep(waiter, false, deadline);
    } while (wake == WF_INTERRUPTED);
    return wake;
}

static void restore_identity(void *argument) {
    const struct wf_identity *identity = argument;
    *identity->field = identity->own;
}

static bool become_real(struct wf_thread *thread) {
    wf_begin(&thread->g);
    /* If the process is killed, the kernel finds the locks through this M's list. */
    if (wf_bind(&thread->g, &thread->g, WF_BOUND_LOCK) && !thread->robust_list_is_real) {
        wf_sys(set_robust_list, thread->robust_list, sizeof(struct robust_list_head));
        thread->robust_list_is_real = true;
    }
    wf_end(&thread->g);
    return thread->robust_list_is_real;
}

void wf_identity_begin(struct wf_identity *identity, const void *lock, bool acquires) {
    struct wf_thread *thread = wf_thread_of(wf_current());
    identity->field = NULL;
    if (!thread || !wf_is_shared(lock)) return;
    /* The main thread may have taken the lock before weft woke. */
    bool may_own = acquires || thread == wf_main_thread();
    if (!(thread->robust_list_is_real || (may_own && become_real(thread))) ||
        !wf_process.tid_offset)
        return;
    identity->field = (uint32_t *)(wf_tls_base() + wf_process.tid_offset);
    identity->own = *identity->field;
    _pthread_cleanup_push(&identity->cleanup, restore_identity, identity);
    *identity->field = (uint32_t)thread->g.m->tid;
}

void wf_identity_end(struct wf_identity *identity) {
    if (identity->field) _pthread_cleanup_pop(&identity->cleanup, 1);
}
