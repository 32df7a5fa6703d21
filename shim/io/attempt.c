#include "shim/io/attempt.h"

void wf_attempt_unpin(struct wf_attempt *attempt) {
    if (attempt->pinned) wf_file_unpin(attempt->pinned);
    attempt->pinned = NULL;
}

/* Returns 0 to try again, or the call's result. */
static long park(struct wf_attempt *attempt, struct wf_file *file, uint32_t seen, uint64_t held) {
    struct wf_thread *thread = attempt->thread;
    if (wf_file_register(file, attempt->direction)) return -EOPNOTSUPP;
    enum wf_wake wake = WF_WOKEN;
    if (!attempt->sees_signals || wf_polling_begin(thread, held))
        wake =
            wf_pollee_wait(&thread->g, &file->pollee, attempt->direction, seen, attempt->deadline);
    if (attempt->sees_signals) wf_polling_end(thread);
    if (wake == WF_TIMED_OUT) return -EAGAIN;
    if (wake == WF_WOKEN || !wf_signal_take(thread)) return 0;
    return attempt->has_deadline || attempt->deadline.at != WF_NEVER ? -EINTR : -WF_ERESTARTSYS;
}

static long try_until_done(struct wf_attempt *attempt, struct wf_file *file, bool tried,
                           uint32_t seen, uint64_t held) {
    for (;; tried = true) {
        long result = tried ? park(attempt, file, seen, held) : 0;
        /* Natively a call that finds data after all is not interrupted. */
        if (result && result != -EINTR && result != -WF_ERESTARTSYS) return result;
        seen = wf_pollee_events(&file->pollee, attempt->direction);
        held = wf_signals_held(attempt->thread);
        attempt->pinned = file;
        long outcome = attempt->try_once(attempt, wf_file_pin(file));
        wf_attempt_unpin(attempt);
        if (outcome != -EAGAIN || result) return outcome != -EAGAIN ? outcome : result;
    }
}

static WF_NOINLINE long wait_and_retry(struct wf_attempt *attempt, const struct wf_file *sampled,
                                       uint32_t seen, uint64_t held) {
    struct wf_thread *thread = attempt->thread;
    int fd = (int)attempt->call->arg[0];
    if (!attempt->has_deadline) {
        int64_t timeout;
        if (!wf_descriptor_blocks(attempt->descriptor, fd, attempt->direction, &timeout))
            return -EAGAIN;
        attempt->deadline = wf_deadline_after(timeout);
    }
    struct wf_file *file = wf_file_join(thread->g.m, attempt->descriptor, fd);
    if (!file) return -EOPNOTSUPP;
    long result = try_until_done(attempt, file, file == sampled, seen, held);
    if (wf_load(&file->users) > (file->hidden ? 1U : 2U))
        wf_pollee_pass(thread->g.m, &file->pollee, attempt->direction);
    wf_file_leave(thread->g.m, file);
    wf_signals_catch_up(thread);
    return result;
}

long wf_attempt_run(struct wf_attempt *attempt) {
    struct wf_file *sampled = wf_load_acquire(&attempt->descriptor->file);
    uint32_t seen = sampled ? wf_pollee_events(&sampled->pollee, attempt->direction) : 0;
    uint64_t held = wf_signals_held(attempt->thread);
    attempt->pinned = NULL;
    long result = attempt->try_once(attempt, (int)attempt->call->arg[0]);
    if (result == -EAGAIN) return wait_and_retry(attempt, sampled, seen, held);
    if (attempt->always_pass && (sampled = wf_load_acquire(&attempt->descriptor->file)))
        wf_pollee_pass(attempt->thread->g.m, &sampled->pollee, attempt->direction);
    return result;
}
