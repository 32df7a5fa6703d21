/* Priority-inheriting futexes whose words hold virtual tids, which the kernel cannot follow.
 *
 * Only real-time priorities are inherited, as natively. The owner is bound, and its M runs at the
 * waiter's priority until the owner next unlocks a contended futex. */
#include "runtime/park/bind.h"
#include "runtime/policy/ready.h"
#include "shim/futex/futex.h"

#include <sched.h>

enum { TAKEN, CHANGED, MUST_WAIT };

/* Changes the word from `seen`. Returns 0, CHANGED if it had moved on, or -EFAULT. */
static long change(uint32_t *word, uint32_t seen, uint32_t value) {
    uint32_t found = seen;
    return !wf_user_cas32(word, &found, value) ? -EFAULT : found != seen ? CHANGED : 0;
}

/* These words must change together with their queue, so under its lock. This takes any page fault
 * beforehand. */
static void touch(uint32_t *word) {
    change(word, 0, 0);
}

static long set_policy(int task, int policy, int priority) {
    return wf_sys(sched_setscheduler, task, policy, &(struct sched_param){priority});
}

static void pass_on_priority(struct wf_thread *thread, uint32_t *word) {
    uint32_t value = 0;
    uint8_t priority = wf_load(&thread->g.priority);
    if (!priority || !wf_user_load32(word, &value)) return;
    struct wf_thread *owner = wf_thread_of(wf_g_find(value & FUTEX_TID_MASK));
    if (!owner || wf_load(&owner->g.priority) >= priority) return;
    struct wf_m *m = wf_bind(&thread->g, &owner->g, WF_BOUND_LOCK);
    if (!m) return;

    wf_lock(&owner->signals.lock, WF_RANK_G_SIGNALS);
    /* With the flag set, the owner cannot unlock without coming to give the priority back. */
    if (!change(word, value, value | FUTEX_WAITERS) && priority > owner->g.priority) {
        long code = wf_sys(sched_getscheduler, m->tid);
        struct wf_policy own = {(uint8_t)code, owner->g.priority, code & SCHED_RESET_ON_FORK, true};
        if (!set_policy(m->tid, SCHED_FIFO, priority)) {
            if (!owner->unboosted.saved) owner->unboosted = own;
            wf_store(&owner->g.priority, priority);
        }
    }
    wf_unlock(&owner->signals.lock, WF_RANK_G_SIGNALS);
}

static void return_priority(struct wf_thread *thread) {
    if (!wf_load(&thread->g.bound)) return;
    wf_lock(&thread->signals.lock, WF_RANK_G_SIGNALS);
    struct wf_policy own = thread->unboosted;
    thread->unboosted.saved = false;
    if (own.saved) wf_store(&thread->g.priority, own.priority);
    wf_unlock(&thread->signals.lock, WF_RANK_G_SIGNALS);
    if (own.saved) set_policy(thread->g.bound->tid, wf_policy_code(own), own.priority);
}

static long take_or_mark_locked(struct wf_waiter *waiter, uint32_t *word, bool only_try) {
    uint32_t value;
    if (!wf_user_load32(word, &value)) return -EFAULT;
    uint32_t owner = value & FUTEX_TID_MASK;
    if (!owner) {
        uint32_t others = wf_first_waiter_locked(waiter->bucket, waiter->key) ? FUTEX_WAITERS : 0;
        return change(word, value, (uint32_t)waiter->tid | (value & FUTEX_OWNER_DIED) | others);
    }
    if (owner == (uint32_t)waiter->tid) return -EDEADLK;
    bool alive = wf_g_find(owner);
    long changed = change(word, value, value | FUTEX_WAITERS);
    return changed ? changed : !alive ? -ESRCH : only_try ? -EAGAIN : MUST_WAIT;
}

long wf_futex_lock_pi(struct wf_thread *thread, uint32_t *word, struct wf_deadline deadline,
                      bool only_try) {
    for (;;) {
        if (!only_try) pass_on_priority(thread, word);
        touch(word);
        struct wf_waiter waiter;
        wf_wait_begin(&waiter, &thread->g, (uintptr_t)word | WF_KEY_PI);
        waiter.tid = thread->g.tid;
        long state = take_or_mark_locked(&waiter, word, only_try);
        if (state == MUST_WAIT)
            return wf_futex_sleep(thread, &waiter, deadline, -WF_ERESTARTNOINTR);
        wf_bucket_unlock(waiter.bucket);
        if (state != CHANGED) return state;
    }
}

static long pass_on_locked(uint32_t *word, int owner, uint32_t successor) {
    for (uint32_t value; wf_user_load32(word, &value);) {
        if ((value & FUTEX_TID_MASK) != (uint32_t)owner) return -EPERM;
        long result = change(word, value, successor);
        if (result != CHANGED) return result;
    }
    return -EFAULT;
}

long wf_futex_unlock_pi(struct wf_thread *thread, uint32_t *word, uint32_t flags) {
    uintptr_t key = (uintptr_t)word | WF_KEY_PI;
    touch(word);
    struct wf_bucket *bucket = wf_bucket_lock(key);
    struct wf_waiter *first = wf_first_waiter_locked(bucket, key);
    long error =
        pass_on_locked(word, thread->g.tid, flags | (first ? first->tid | FUTEX_WAITERS : 0));
    struct wf_g *g = first && !error ? wf_wake_waiter_locked(first, WF_GRANTED) : NULL;
    wf_bucket_unlock(bucket);
    if (g) wf_ready(thread->g.m, g);
    if (!error) return_priority(thread);
    return error;
}
