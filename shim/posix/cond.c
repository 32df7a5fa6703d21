/* Private condition variables. All their state is in the wait table, so the object is never
 * written: it may be destroyed as soon as its waiters are woken, and glibc finds it as it left it.
 */
#include "shim/posix/mutex.h"

WF_HOOK(pthread_cond_wait, "GLIBC_2.3.2");
WF_HOOK(pthread_cond_timedwait, "GLIBC_2.3.2");
WF_HOOK(pthread_cond_clockwait, "GLIBC_2.34");
WF_HOOK(pthread_cond_signal, "GLIBC_2.3.2");
WF_HOOK(pthread_cond_broadcast, "GLIBC_2.3.2");

#define FLAG_SHARED 1
#define FLAG_MONOTONIC 2

/* The word in which glibc keeps those flags has moved between versions. Atomic. */
static unsigned flags_index;

static WF_NOINLINE unsigned find_flags(void) {
    pthread_condattr_t attributes;
    pthread_cond_t sample;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&sample, &attributes);
    unsigned index = 1;
    while (((uint32_t *)&sample)[index] != FLAG_SHARED) index++;
    wf_store(&flags_index, index);
    return index;
}

static inline uint32_t flags_of(const pthread_cond_t *cond) {
    unsigned index = wf_load(&flags_index);
    return wf_load((const uint32_t *)cond + (wf_likely(index) ? index : find_flags()));
}

static inline bool is_ours(struct wf_g *g, const pthread_cond_t *cond) {
    return wf_in_charge(g) && !(flags_of(cond) & FLAG_SHARED);
}

struct cond_wait {
    struct wf_waiter waiter;
    pthread_mutex_t *mutex;
    bool released;
};

/* A thread in a condition wait still counts as a user, which keeps the mutex from being destroyed.
 */
static int unlock_special(pthread_mutex_t *mutex) {
    mutex->__data.__nusers++;
    int error = wf_mutex_unlock_any(mutex);
    if (error) mutex->__data.__nusers--;
    return error;
}

static int relock_special(pthread_mutex_t *mutex) {
    int error = wf_mutex_lock_any(mutex);
    mutex->__data.__nusers--;
    return error;
}

/* Leaves the queue without having been the one that a signal was meant for. */
static void abandon(void *argument) {
    struct cond_wait *wait = argument;
    struct wf_g *g = wait->waiter.g;
    wf_begin(g);
    if (!wf_wait_withdraw(&wait->waiter)) wf_wake_one(wf_m_of(g), wait->waiter.key);
    wf_end(g);
    if (wait->released) relock_special(wait->mutex);
}

/* Such an unlock may make system calls and even wait, so the G cannot be committed to park yet. */
static WF_NOINLINE int release_special(struct cond_wait *wait) {
    struct _pthread_cleanup_buffer cleanup;
    wf_bucket_unlock(wait->waiter.bucket);
    wait->released = false;
    _pthread_cleanup_push(&cleanup, abandon, wait);
    wf_end(wait->waiter.g);
    int error = unlock_special(wait->mutex);
    wait->released = !error;
    if (!error) wf_begin(wait->waiter.g);
    _pthread_cleanup_pop(&cleanup, error);
    return error;
}

static inline int wait_on(struct wf_g *g, pthread_cond_t *cond, pthread_mutex_t *mutex,
                          struct wf_deadline deadline) {
    struct cond_wait wait;
    wait.mutex = mutex;
    wait.released = true;
    uint32_t *word = wf_mutex_word(mutex);
    bool plain = wf_mutex_is_plain(mutex), committed = false;
    wf_cancellation_point(g);
    if (wf_likely(plain)) mutex->__data.__owner = 0; /* also takes any fault on the word's page */
    wf_begin(g);
    wf_wait_begin_for(&wait.waiter, g, (uintptr_t)cond, WF_FOR_CONDITION);
    wf_wait_enqueue(&wait.waiter);
    if (wf_likely(plain)) {
        if (wf_cancel_asked(g))
            wf_bucket_unlock(wait.waiter.bucket);
        else
            committed = wf_wait_commit(&wait.waiter);
        wf_mutex_release(wf_m_of(g), word);
    } else {
        int error = release_special(&wait);
        if (error) return error;
    }

    enum wf_wake wake =
        wf_likely(committed) ? wf_wait_sleep(&wait.waiter, true, deadline) : WF_INTERRUPTED;
    if (wf_unlikely(wake == WF_INTERRUPTED))
        wake = wf_wait_past_signals(&wait.waiter, deadline, true, abandon);
    if (wf_unlikely(wake == WF_TIMED_OUT) && !wf_wait_withdraw(&wait.waiter)) wake = WF_WOKEN;
    g = wait.waiter.g;
    wf_end(g);

    bool relocked = plain && g && wf_mutex_try(word);
    if (wf_likely(relocked)) mutex->__data.__owner = g->tid;
    int error = relocked ? 0 : relock_special(mutex);
    return error ? error : wake == WF_WOKEN ? 0 : ETIMEDOUT;
}

int wf_pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex) {
    struct wf_g *g = wf_current();
    if (wf_likely(is_ours(g, cond))) return wait_on(g, cond, mutex, WF_NO_DEADLINE);
    return WF_AS_REAL_THREAD(mutex, wf_mutex_has_owner(mutex),
                             WF_REAL(pthread_cond_wait)(cond, mutex));
}

static int wait_until(struct wf_g *g, pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                      const struct timespec *time) {
    struct wf_deadline deadline;
    int error = wf_is_wait_clock(clock) ? wf_posix_deadline(clock, time, &deadline) : EINVAL;
    return error ? error : wait_on(g, cond, mutex, deadline);
}

int wf_pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                              const struct timespec *time) {
    struct wf_g *g = wf_current();
    if (is_ours(g, cond))
        return wait_until(g, cond, mutex,
                          flags_of(cond) & FLAG_MONOTONIC ? CLOCK_MONOTONIC : CLOCK_REALTIME, time);
    return WF_AS_REAL_THREAD(mutex, wf_mutex_has_owner(mutex),
                             WF_REAL(pthread_cond_timedwait)(cond, mutex, time));
}

int wf_pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                              const struct timespec *time) {
    struct wf_g *g = wf_current();
    if (is_ours(g, cond)) return wait_until(g, cond, mutex, clock, time);
    return WF_AS_REAL_THREAD(mutex, wf_mutex_has_owner(mutex),
                             WF_REAL(pthread_cond_clockwait)(cond, mutex, clock, time));
}

int wf_pthread_cond_signal(pthread_cond_t *cond) {
    struct wf_g *g = wf_current();
    if (wf_unlikely(!is_ours(g, cond))) return WF_REAL(pthread_cond_signal)(cond);
    if (!wf_may_have_waiters((uintptr_t)cond)) return 0;
    wf_begin(g);
    wf_wake_one(wf_m_of(g), (uintptr_t)cond);
    wf_end(g);
    return 0;
}

int wf_pthread_cond_broadcast(pthread_cond_t *cond) {
    struct wf_g *g = wf_current();
    if (wf_unlikely(!is_ours(g, cond))) return WF_REAL(pthread_cond_broadcast)(cond);
    if (!wf_may_have_waiters((uintptr_t)cond)) return 0;
    wf_begin(g);
    wf_wake(wf_m_of(g), (uintptr_t)cond, INT32_MAX, WF_ANY_BITS);
    wf_end(g);
    return 0;
}
