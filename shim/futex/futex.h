/* What the futex files and thread exit share. */
#ifndef WF_FUTEX_FUTEX_H
#define WF_FUTEX_FUTEX_H

#include "runtime/wait/table.h"
#include "shim/core/arguments.h"

#include <linux/futex.h>
#include <pthread.h>

/* A futex as a call names it. */
struct wf_futex {
    uint32_t *word;
    bool is_private; /* the flag, not the mapping */
};

/* The kernel keeps flagged and unflagged waiters apart, and both from those for a PI futex. */
#define WF_KEY_PI 2

static inline uintptr_t wf_futex_key(struct wf_futex futex) {
    return (uintptr_t)futex.word | !futex.is_private;
}

/* The reader-writer lock that glibc is taking for this thread, so that the tools can name it. */
extern __thread const pthread_rwlock_t *wf_rwlock_wanted __attribute__((tls_model("initial-exec")));

/* Whether its waiters are in the kernel and not in the wait table. */
bool wf_futex_in_kernel(struct wf_futex futex);

/* 0, -EAGAIN or -EFAULT. */
long wf_futex_compare(const uint32_t *word, uint32_t expected);

/* Begins a wait, as wf_wait_begin does, if the word holds `expected`. Returns as above. */
static inline long wf_futex_begin_wait(struct wf_thread *thread, struct wf_waiter *waiter,
                                       struct wf_futex futex, uint32_t expected) {
    for (uintptr_t key = wf_futex_key(futex);;) {
        uint32_t ticket = wf_wait_ticket(key);
        long error = wf_futex_compare(futex.word, expected);
        if (error || wf_wait_begin_with(ticket, waiter, &thread->g, key, WF_FOR_WORD)) return error;
    }
}

long wf_futex_wait(struct wf_thread *thread, struct wf_futex futex, uint32_t expected,
                   uint32_t bits, struct wf_deadline deadline);

/* Wakes waiters wherever they are. */
long wf_futex_wake(struct wf_thread *thread, struct wf_futex futex, int count, uint32_t bits);

/* `expected` may be NULL. */
long wf_futex_requeue(struct wf_thread *thread, struct wf_futex from, struct wf_futex to,
                      int to_wake, int to_move, const uint32_t *expected);

/* Queues a begun waiter and sleeps until it is woken (0), times out, or a handler is due, for
 * which the result is `interrupted`. */
long wf_futex_sleep(struct wf_thread *thread, struct wf_waiter *waiter, struct wf_deadline deadline,
                    long interrupted);

/* Sends everyone in the wait table's futex queues to wait in the kernel, from now on. */
void wf_futexes_share_with_strangers(struct wf_thread *thread);

/* Priority-inheriting futexes in private memory: pi.c. */
long wf_futex_lock_pi(struct wf_thread *thread, uint32_t *word, struct wf_deadline deadline,
                      bool only_try);

/* Passes the futex to its first waiter, or frees it, leaving `flags` set in the word. */
long wf_futex_unlock_pi(struct wf_thread *thread, uint32_t *word, uint32_t flags);

/* Marks the robust futexes that an ending thread holds: robust.c. */
void wf_robust_list_release(struct wf_thread *thread);

#endif
