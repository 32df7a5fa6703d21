#include "shim/posix/interpose.h"

#include "runtime/base/report.h"
#include "runtime/base/text.h"
#include "shim/core/shared_memory.h"
#include "shim/start/wake.h"

#include <dlfcn.h>
#include <linux/futex.h>

#pragma GCC visibility push(hidden)
extern struct wf_real __start_wf_reals[], __stop_wf_reals[];
#pragma GCC visibility pop

/* A later library's wrapper has no version, so dlvsym passes it over. That suits a lock, which two
 * implementations cannot share, unless weft's will never be used. */
static bool goes_to_wrappers(const char *name) {
    return wf_cannot_wake() || wf_equal(name, "pthread_create") || wf_equal(name, "thrd_create");
}

void *wf_real_resolve(struct wf_real *real) {
    void *function = dlvsym(RTLD_NEXT, real->name, real->version);
    if (function && goes_to_wrappers(real->name)) function = dlsym(RTLD_NEXT, real->name);
    if (!function) function = dlvsym(RTLD_DEFAULT, real->name, real->version);
    if (!function) wf_fatal("libc has no %s", real->name);
    wf_store(&real->function, function);
    return function;
}

/* dlvsym is not safe in a signal handler, and would clear the program's dlerror, so it is called
 * now. Only a call that comes before this constructor resolves its own function. */
__attribute__((constructor)) static void construct(int argc, char **argv, char **environment) {
    (void)argc, (void)argv;
    wf_start(environment);
    for (struct wf_real *real = __start_wf_reals; real < __stop_wf_reals; real++)
        wf_real_resolve(real);
}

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
        wf_end(g);
        if (cancellable) wf_test_cancel(g);
        if (wf_current() != g) { /* a handler has forked, and this is the child */
            _pthread_cleanup_pop(&cleanup, 0);
            waiter->g = NULL;
            waiter->outcome = WF_SIGNALLED;
            return WF_WOKEN;
        }
        wf_begin(g);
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

int wf_checkpoint_and_succeed(struct wf_g *g) {
    wf_checkpoint(g, 0);
    return 0;
}
