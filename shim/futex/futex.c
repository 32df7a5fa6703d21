/* The futex call, on the wait table. */
#include "shim/futex/futex.h"

#include "runtime/park/deputy.h"
#include "runtime/policy/heat.h"
#include "runtime/policy/next.h"
#include "runtime/sync/mutex.h"
#include "shim/core/shared_memory.h"
#include "shim/futex/calls.h"
#include "shim/signal/signal.h"

__thread const pthread_rwlock_t *wf_rwlock_wanted;

static bool in_shared_memory(struct wf_futex futex) {
    return !futex.is_private && wf_is_shared(futex.word);
}

bool wf_futex_in_kernel(struct wf_futex futex) {
    return wf_unlikely(wf_load(&wf_process.has_strangers)) || in_shared_memory(futex);
}

static int private_flag(struct wf_futex futex) {
    return futex.is_private ? FUTEX_PRIVATE_FLAG : 0;
}

static inline int wake_waiters(struct wf_m *self, uintptr_t key, int count, uint32_t bits) {
    if (wf_is_lowly(self)) return wf_via_deputy(wf_wake, key, count, bits);
    struct wf_list claimed = {0};
    struct wf_bucket *bucket = wf_bucket_lock(key);
    int woken = wf_wake_locked(bucket, key, count, bits, WF_SIGNALLED, &claimed);
    wf_bucket_unlock(bucket);
    wf_ready_from(self, bucket, &claimed);
    return woken;
}

long wf_futex_wake(struct wf_thread *thread, struct wf_futex futex, int count, uint32_t bits) {
    count = count > 0 ? count : 1; /* as the kernel counts */
    long woken = wake_waiters(thread->g.m, wf_futex_key(futex), count, bits);
    if (woken == count || !wf_futex_in_kernel(futex)) return woken;
    long more = wf_sys(futex, futex.word, FUTEX_WAKE_BITSET | private_flag(futex), count - woken, 0,
                       0, bits);
    return more < 0 && !woken ? more : woken + wf_max(more, 0);
}

long wf_futex_sleep(struct wf_thread *thread, struct wf_waiter *waiter, struct wf_deadline deadline,
                    long interrupted) {
    wf_wait_enqueue(waiter);
    enum wf_wake wake = wf_wait_sleep(waiter, wf_wait_commit(waiter), deadline);
    while (wake == WF_INTERRUPTED && !wf_signal_take(thread)) {
        if (wf_load(&wf_process.has_strangers) && !(waiter->key & WF_KEY_PI)) {
            wf_wait_withdraw(waiter);
            return 0; /* a spurious wake-up */
        }
        wake = wf_wait_sleep(waiter, false, deadline);
    }
    if (wake == WF_WOKEN || !wf_wait_withdraw(waiter)) return 0;
    return wake == WF_TIMED_OUT ? -ETIMEDOUT : interrupted;
}

void wf_futexes_share_with_strangers(struct wf_thread *thread) {
    if (wf_swap(&wf_process.has_strangers, true)) return;
    wf_company_join(thread->g.m);
    uint32_t index = 0;
    for (struct wf_g *g; (g = wf_g_next(&index));) wf_interrupt(thread->g.m, g);
}

long wf_futex_compare(const uint32_t *word, uint32_t expected) {
    uint32_t value;
    return !wf_user_load32(word, &value) ? -EFAULT : value == expected ? 0 : -EAGAIN;
}

static WF_NOINLINE long wait_in_kernel(struct wf_thread *thread, struct wf_futex futex,
                                       uint32_t expected, uint32_t bits,
                                       struct wf_deadline deadline) {
    struct timespec until = wf_timespec(deadline.at);
    int operation =
        FUTEX_WAIT_BITSET | private_flag(futex) | (deadline.realtime ? FUTEX_CLOCK_REALTIME : 0);
    struct wf_call call = {SYS_futex,
                           {(long)futex.word, operation, expected,
                            deadline.at == WF_NEVER ? 0 : (long)&until, 0, bits}};
    return wf_forward_slow(thread, &call);
}

static void label_rwlock_wait(struct wf_g *g, uintptr_t key) {
    uintptr_t lock = (uintptr_t)wf_rwlock_wanted;
    if (key - lock < sizeof *wf_rwlock_wanted) wf_label_wait(g, lock, WF_FOR_RWLOCK);
}

static long wait_in_table(struct wf_thread *thread, struct wf_futex futex, uint32_t expected,
                          uint32_t bits, struct wf_deadline deadline) {
    struct wf_waiter waiter;
    long error = wf_futex_begin_wait(thread, &waiter, futex, expected);
    if (error) return error;
    waiter.bits = bits;
    if (wf_unlikely(wf_rwlock_wanted)) label_rwlock_wait(&thread->g, waiter.key);
    return wf_futex_sleep(thread, &waiter, deadline,
                          deadline.at == WF_NEVER ? -WF_ERESTARTSYS : -EINTR);
}

/* glibc's own locks and Rust's mutex wait for this value, and can be as hot as any. */
static WF_NOINLINE long wait_for_lock(struct wf_thread *thread, struct wf_futex futex,
                                      uint32_t bits) {
    struct wf_bucket *bucket = wf_bucket_of(wf_futex_key(futex));
    wf_stand_back(&thread->g, bucket, futex.word);
    long result = wait_in_table(thread, futex, WF_CONTENDED, bits, WF_NO_DEADLINE);
    wf_heat_resumed(bucket);
    return result;
}

long wf_futex_wait(struct wf_thread *thread, struct wf_futex futex, uint32_t expected,
                   uint32_t bits, struct wf_deadline deadline) {
    if (wf_unlikely(wf_futex_in_kernel(futex)))
        return wait_in_kernel(thread, futex, expected, bits, deadline);
    if (expected == WF_CONTENDED && futex.is_private && deadline.at == WF_NEVER)
        return wait_for_lock(thread, futex, bits);
    return wait_in_table(thread, futex, expected, bits, deadline);
}

long wf_futex_requeue(struct wf_thread *thread, struct wf_futex from, struct wf_futex to,
                      int to_wake, int to_move, const uint32_t *expected) {
    if (to_wake < 0 || to_move < 0 || (uintptr_t)to.word % sizeof *to.word) return -EINVAL;
    if (wf_futex_in_kernel(from) || wf_futex_in_kernel(to)) { /* they cannot cross: wake them */
        long error = expected ? wf_futex_compare(from.word, *expected) : 0;
        int64_t count = wf_min((int64_t)to_wake + to_move, INT32_MAX);
        return error || !count ? error : wf_futex_wake(thread, from, (int)count, WF_ANY_BITS);
    }
    uintptr_t key = wf_futex_key(from), new_key = wf_futex_key(to);
    struct wf_bucket *source = wf_bucket_of(key), *target = wf_bucket_of(new_key);
    struct wf_list claimed = {0};
    /* A ticket says nothing of waiters that came after the word changed, so the word is compared
     * under the locks too. The first look takes any page fault. */
    long count = expected ? wf_futex_compare(from.word, *expected) : 0;
    if (count) return count;
    wf_buckets_lock(source, target);
    if (expected) count = wf_futex_compare(from.word, *expected);
    if (!count) {
        count = wf_wake_locked(source, key, to_wake, WF_ANY_BITS, WF_SIGNALLED, &claimed);
        struct wf_waiter *first = wf_first_waiter_locked(source, key);
        for (struct wf_waiter *last = first ? first->previous : NULL; first && to_move--;) {
            wf_requeue_locked(first, new_key);
            count++;
            first = first == last ? NULL : wf_first_waiter_locked(source, key);
        }
    }
    wf_buckets_unlock(source, target);
    wf_ready_all(thread->g.m, &claimed);
    return count;
}

static int32_t signed_12_bits(uint32_t field) {
    return (int32_t)(field << 20) >> 20;
}

static long wake_op(struct wf_thread *thread, struct wf_futex first, struct wf_futex second,
                    int first_count, int second_count, uint32_t code) {
    unsigned operation = code >> 28 & 7, comparison = code >> 24 & 15;
    uint32_t operand = (uint32_t)signed_12_bits(code >> 12), old, seen;
    int32_t reference = signed_12_bits(code);
    if (code >> 28 & FUTEX_OP_OPARG_SHIFT) operand = 1U << (operand & 31);
    if ((uintptr_t)second.word % sizeof *second.word) return -EINVAL;
    if (operation > FUTEX_OP_XOR || comparison > FUTEX_OP_CMP_GE) return -ENOSYS;
    if (!wf_user_load32(second.word, &seen)) return -EFAULT;
    do {
        old = seen;
        const uint32_t results[] = {operand, old + operand, old | operand, old & ~operand,
                                    old ^ operand};
        if (!wf_user_cas32(second.word, &seen, results[operation])) return -EFAULT;
    } while (seen != old);
    int32_t value = (int32_t)old;
    const bool holds[] = {value == reference, value != reference,  (value < reference),
                          value <= reference, (value > reference), value >= reference};
    long woken = wf_futex_wake(thread, first, first_count, WF_ANY_BITS);
    return woken +
           (holds[comparison] ? wf_futex_wake(thread, second, second_count, WF_ANY_BITS) : 0);
}

static long read_deadline(const struct wf_call *call, int command, struct wf_deadline *deadline) {
    const struct timespec *given = (void *)call->arg[3];
    if (command == FUTEX_WAIT) return wf_read_timeout(given, deadline);
    deadline->realtime = given && (command == FUTEX_LOCK_PI || call->arg[1] & FUTEX_CLOCK_REALTIME);
    return wf_read_time(given, &deadline->at);
}

static WF_NOINLINE long other_command(struct wf_thread *thread, struct wf_call *call, int command,
                                      struct wf_futex futex) {
    struct wf_futex second = {(uint32_t *)call->arg[4], futex.is_private};
    int count = (int)call->arg[2], second_count = (int)call->arg[3];
    uint32_t third = (uint32_t)call->arg[5];
    struct wf_deadline deadline = WF_NO_DEADLINE;
    bool waits =
        command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
    if (in_shared_memory(futex) && command != FUTEX_WAKE_OP) {
        long result = waits ? wf_forward_slow(thread, call) : wf_forward(thread, call);
        return result == -WF_ERESTARTSYS ? -WF_ERESTARTNOINTR : result;
    }
    long error = waits ? read_deadline(call, command, &deadline) : 0;
    if (error) return error;
    switch (command) {
    case FUTEX_REQUEUE: return wf_futex_requeue(thread, futex, second, count, second_count, NULL);
    case FUTEX_CMP_REQUEUE:
        return wf_futex_requeue(thread, futex, second, count, second_count, &third);
    case FUTEX_WAKE_OP: return wake_op(thread, futex, second, count, second_count, third);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2: return wf_futex_lock_pi(thread, futex.word, deadline, false);
    case FUTEX_TRYLOCK_PI: return wf_futex_lock_pi(thread, futex.word, deadline, true);
    case FUTEX_UNLOCK_PI: return wf_futex_unlock_pi(thread, futex.word, 0);
    /* Instead of being moved to the PI futex, these waiters wake and queue there themselves. */
    case FUTEX_WAIT_REQUEUE_PI:
        if (futex.word == second.word) return -EINVAL;
        error = wf_futex_wait(thread, futex, (uint32_t)count, WF_ANY_BITS, deadline);
        if (error) return error == -WF_ERESTARTSYS || error == -EINTR ? -WF_ERESTARTNOINTR : error;
        error = wf_futex_lock_pi(thread, second.word, deadline, false);
        return error == -WF_ERESTARTNOINTR ? -EAGAIN : error;
    case FUTEX_CMP_REQUEUE_PI:
        if (count != 1 || second_count < 0 || futex.word == second.word) return -EINVAL;
        return wf_futex_requeue(thread, futex, second, (int)wf_min(second_count + 1L, INT32_MAX), 0,
                                &third);
    default: return -ENOSYS;
    }
}

long wf_call_futex(struct wf_thread *thread, struct wf_call *call) {
    int operation = (int)call->arg[1], command = operation & FUTEX_CMD_MASK;
    struct wf_futex futex = {(uint32_t *)call->arg[0], operation & FUTEX_PRIVATE_FLAG};
    if (wf_unlikely(operation & FUTEX_CLOCK_REALTIME) && command != FUTEX_WAIT_BITSET &&
        command != FUTEX_WAIT_REQUEUE_PI && command != FUTEX_LOCK_PI2)
        return -ENOSYS;
    bool has_bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
    uint32_t bits = has_bits ? (uint32_t)call->arg[5] : WF_ANY_BITS;
    if (wf_unlikely((uintptr_t)futex.word % sizeof *futex.word || !bits)) return -EINVAL;
    if (wf_unlikely(wf_process.shaken)) wf_shake(&thread->g);
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        return wf_futex_wake(thread, futex, (int)call->arg[2], bits);
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
        return other_command(thread, call, command, futex);
    struct wf_deadline deadline;
    long error = read_deadline(call, command, &deadline);
    return error ? error : wf_futex_wait(thread, futex, (uint32_t)call->arg[2], bits, deadline);
}
