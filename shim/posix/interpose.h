/* Standing in for glibc's functions, through hooks that are set as weft wakes: see start/hook.h.
 *
 * The gate alone would make nearly all of them right. These exist to be quick: they call the
 * runtime without saving the registers that a system call must preserve. In a fork child, and for
 * the kinds of object that they do not handle, they call glibc's own.
 *
 * The program's objects are touched outside critical sections. A fault there is then one in program
 * code, whose handler runs as usual, and a wait for the page holds up nobody else. */
#ifndef WF_POSIX_INTERPOSE_H
#define WF_POSIX_INTERPOSE_H

#include "runtime/park/wait.h"
#include "shim/gate/gate.h"
#include "shim/start/hook.h"

#include <pthread.h>
#include <unistd.h>

#define WF_PUBLIC __attribute__((visibility("default")))

/* Declares wf_NAME, which will take the place of libc's NAME, and makes WF_REAL(NAME) libc's. */
#define WF_HOOK(name, version) WF_DECLARE_HOOK(name, version, false)
#define WF_HOOK_FOR_SPEED(name, version) WF_DECLARE_HOOK(name, version, true)
#define WF_DECLARE_HOOK(name, version, only_for_speed)                                             \
    static __typeof__(name) wf_##name;                                                             \
    static struct wf_hook hook_##name __attribute__((section("wf_hooks"), used)) = {               \
        NULL, wf_##name, #name, version, only_for_speed, NULL}
#define WF_REAL(name) ((__typeof__(&name))hook_##name.original)

/* Brackets calls into the runtime. `g` is NULL in a task that is not a G. */
static inline void wf_begin(struct wf_g *g) {
    if (wf_likely(g)) wf_enter(g);
}

static inline void wf_end(struct wf_g *g) {
    if (wf_likely(g) && wf_unlikely(wf_leave(g))) wf_checkpoint(g, 0);
}

/* Whether the shortest way through a function is open. */
static inline bool wf_at_full_speed(const struct wf_g *g) {
    return wf_likely(g) && wf_likely(!wf_process.shaken);
}

void wf_shake_now(struct wf_g *g);

/* Starts each interposed function. False if glibc's must be called instead. */
static inline bool wf_in_charge(struct wf_g *g) {
    if (wf_unlikely(!g)) return wf_awake();
    if (wf_unlikely(wf_process.shaken)) wf_shake_now(g);
    return true;
}

static inline int wf_tid_of(const struct wf_g *g) {
    return wf_likely(g) ? g->tid : gettid();
}

/* Whether pthread_cancel has been called on the G since it last looked. Call it between wf_begin
 * and parking: an interruption alone could be used up by a visit to the gate before that. */
static inline bool wf_cancel_asked(struct wf_g *g) {
    return g && wf_unlikely(wf_load(&wf_thread_of(g)->cancel) == WF_CANCEL_ASKED);
}

/* A cancellation point. glibc's own state lies in a cache line that a hand-off does not need. */
static inline void wf_cancellation_point(struct wf_g *g) {
    if (wf_unlikely(!g || wf_load(&wf_thread_of(g)->cancel))) pthread_testcancel();
}

void wf_test_cancel(struct wf_g *g);

/* Reads an absolute timeout, which may be NULL. Returns 0 or EINVAL. */
static inline int wf_posix_deadline(clockid_t clock, const struct timespec *time,
                                    struct wf_deadline *deadline) {
    *deadline = WF_NO_DEADLINE;
    if (!time) return 0;
    if ((unsigned long)time->tv_nsec >= WF_SECOND) return EINVAL;
    *deadline =
        (struct wf_deadline){time->tv_sec < 0 ? 0 : wf_nanoseconds(time), clock == CLOCK_REALTIME};
    return 0;
}

static inline bool wf_is_wait_clock(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

/* glibc runs these cleanups on cancellation and on longjmp, and they need no unwinder of ours. */
WF_PUBLIC void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*run)(void *),
                                     void *argument);
WF_PUBLIC void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

/* Goes on with a wait that was interrupted, between wf_begin and wf_end. The waiter stays queued
 * while handlers run; abandon(waiter) is called if one never returns, or on cancellation. */
enum wf_wake wf_wait_past_signals(struct wf_waiter *waiter, struct wf_deadline deadline,
                                  bool cancellable, void (*abandon)(void *));
/* The `abandon` for a waiter that has only to leave its queue. */
void wf_wait_abandon(void *argument);

/* Lets glibc record a real tid as the owner of a lock that other processes can see. */
struct wf_identity {
    struct _pthread_cleanup_buffer cleanup;
    uint32_t *field, own;
};

/* `acquires` says that the call may make the thread the owner, for which it must be bound. */
void wf_identity_begin(struct wf_identity *identity, const void *lock, bool acquires);
void wf_identity_end(struct wf_identity *identity);

#define WF_AS_REAL_THREAD(lock, acquires, call)                                                    \
    __extension__({                                                                                \
        struct wf_identity identity_;                                                              \
        wf_identity_begin(&identity_, lock, acquires);                                             \
        int result_ = call;                                                                        \
        wf_identity_end(&identity_);                                                               \
        result_;                                                                                   \
    })

#endif
