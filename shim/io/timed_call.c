#include "shim/io/timed_call.h"

#include "runtime/policy/ready.h"
#include "shim/io/calls.h"

#include <sys/time.h>

#define US_PER_SECOND 1000000

static long read_timeval(const struct timeval *given, int64_t *ns) {
    struct timeval time;
    if (!given) return wf_read_time(NULL, ns);
    if (!wf_user_copy(&time, given, sizeof time)) return -EFAULT;
    return wf_read_time(
        &(struct timespec){(long)((unsigned long)time.tv_sec + time.tv_usec / US_PER_SECOND),
                           time.tv_usec % US_PER_SECOND * WF_US},
        ns);
}

long wf_timeout_read(struct wf_timeout *timeout, const struct wf_call *call) {
    long given = call->arg[timeout->index], error = 0;
    int64_t ns = (int)given < 0 ? WF_NEVER : (int)given * WF_MS;
    if (timeout->form == WF_IN_TIMEVAL_LEFT)
        error = read_timeval((void *)given, &ns);
    else if (timeout->form != WF_IN_MILLISECONDS)
        error = wf_read_time((void *)given, &ns);
    timeout->deadline = ns ? wf_deadline_after(ns) : (struct wf_deadline){0};
    return error;
}

/* A timeval has the layout of a timespec. */
static struct timespec in_form(enum wf_timeout_form form, int64_t ns) {
    struct timespec time = wf_timespec(ns);
    if (form == WF_IN_TIMEVAL_LEFT) time.tv_nsec /= WF_US;
    return time;
}

static bool is_finite(struct wf_deadline deadline) {
    return deadline.at && deadline.at != WF_NEVER;
}

void wf_timeout_count_down(const struct wf_timeout *timeout, const struct wf_call *call) {
    if (timeout->form < WF_IN_TIMESPEC_LEFT || !is_finite(timeout->deadline)) return;
    struct timespec left = in_form(timeout->form, wf_deadline_left(timeout->deadline));
    wf_user_copy((void *)call->arg[timeout->index], &left, sizeof left);
}

static void set_timeout(struct wf_call *call, const struct wf_timeout *timeout, int64_t ns,
                        struct timespec *storage) {
    if (timeout->form == WF_IN_MILLISECONDS) {
        call->arg[timeout->index] = (ns + WF_MS - 1) / WF_MS;
        return;
    }
    *storage = in_form(timeout->form, ns);
    call->arg[timeout->index] = (long)storage;
}

/* A kick makes a call with no timeout fail, but only after it has found nothing. */
long wf_timed_try(struct wf_thread *thread, struct wf_call call, const struct wf_timeout *timeout) {
    struct timespec storage;
    set_timeout(&call, timeout, 0, &storage);
    long result = wf_syscall_lending(thread, &call);
    return result == -EINTR ? 0 : result;
}

/* `timeout` is NULL to leave the arguments alone. */
static long in_kernel(struct wf_thread *thread, struct wf_call *call,
                      const struct wf_timeout *timeout, struct wf_deadline deadline) {
    long result;
    for (bool done = false; !done; wf_polling_end(thread)) {
        struct timespec storage;
        if (timeout) set_timeout(call, timeout, wf_deadline_left(deadline), &storage);
        wf_polling_begin(thread, 0);
        done = wf_forward_lending(thread, call, deadline.at && wf_others_runnable(&thread->g),
                                  &result);
    }
    if (result > 0 && deadline.at) wf_signals_catch_up(thread);
    /* With its temporary mask gone, a restarted call would wait for a signal that has come. */
    return result == -WF_ERESTARTNOINTR && thread->delivery->restore_mask ? -EINTR : result;
}

long wf_timed_block(struct wf_thread *thread, struct wf_call call, const struct wf_timeout *timeout,
                    int64_t ns) {
    long result = in_kernel(thread, &call, timeout, wf_deadline_after(ns));
    return result == -WF_ERESTARTNOINTR ? -EINTR : result;
}

/* Where the kernel counts the time down, a restarted call needs no help. */
long wf_timed_forward(struct wf_thread *thread, struct wf_call call,
                      const struct wf_timeout *timeout) {
    bool counts = timeout->form < WF_IN_TIMESPEC_LEFT && is_finite(timeout->deadline);
    return in_kernel(thread, &call, counts ? timeout : NULL, timeout->deadline);
}

long wf_borrow_mask(struct wf_thread *thread, long *set, long size) {
    long error = *set ? wf_mask_borrow(thread, (void *)*set, size) : 0;
    *set = 0;
    return error;
}

long wf_borrow_packed_mask(struct wf_thread *thread, struct wf_call *call) {
    long mask[2] = {0};
    if (call->arg[5] && !wf_user_copy(mask, (void *)call->arg[5], sizeof mask)) return -EFAULT;
    call->arg[5] = 0;
    return wf_borrow_mask(thread, &mask[0], mask[1]);
}

/* Calls that do not park, and whose timeout would start afresh if weft restarted them. */
long wf_call_timed(struct wf_thread *thread, struct wf_call *call) {
    struct wf_timeout timeout = {call->nr == SYS_semtimedop ? 3 : 4, .form = WF_IN_TIMESPEC};
    if (wf_timeout_read(&timeout, call)) return in_kernel(thread, call, NULL, WF_NO_DEADLINE);
    return wf_timed_forward(thread, *call, &timeout);
}

long wf_call_io_pgetevents(struct wf_thread *thread, struct wf_call *call) {
    long error = wf_borrow_packed_mask(thread, call);
    return error ? error : wf_with_mask_restored(thread, wf_call_timed(thread, call));
}
