/* poll and select. Each is made with no timeout, and again whenever the poller has news of one of
 * its descriptors. As in the kernel, the wait is for the files that the numbers named at first, and
 * each look is at what they name now. */
#include "runtime/park/wait.h"
#include "shim/io/calls.h"
#include "shim/io/event_loop.h"
#include "shim/io/timed_call.h"

#include <poll.h>
#include <sys/select.h>

/* A thread that watches more than this is an event loop. There are few of those, and the kernel
 * serves them more cheaply than queueing on each descriptor would. */
#define MOST_WATCHES 32
#define SET_WORDS (FD_SETSIZE / 64)

struct watch {
    int fd;
    uint8_t direction, kind;
    uint32_t generation, seen;
    struct wf_file *file;
};

struct readiness {
    struct wf_thread *thread;
    struct wf_call *call; /* without its signal mask */
    struct wf_timeout timeout;
    /* Blocks for that long at most. NULL if the call cannot be tried. */
    long (*try_once)(struct readiness *readiness, int64_t ns);
    uint64_t (*sets)[SET_WORDS]; /* select's three, as the program gave them */
    unsigned count;              /* more than MOST_WATCHES if it cannot park */
    unsigned joined;
    struct watch watches[MOST_WATCHES];
};

static void add_watch(struct readiness *readiness, int fd, enum wf_direction direction) {
    struct wf_descriptor *descriptor = wf_descriptor(fd);
    enum wf_kind kind = wf_kind_of(readiness->thread, descriptor, fd);
    if (readiness->count >= MOST_WATCHES || !descriptor || !wf_kind_allows(kind, WF_USE_POLL)) {
        readiness->count = MOST_WATCHES + 1;
        return;
    }
    uint32_t generation = wf_load_acquire(&descriptor->generation);
    struct wf_file *file = wf_load_acquire(&descriptor->file);
    readiness->watches[readiness->count++] = (struct watch){
        fd,  direction, kind, generation, file ? wf_pollee_events(&file->pollee, direction) : 0,
        file};
}

/* False if one cannot be joined. Clears *tried if an earlier try no longer counts. */
static bool join_all(struct readiness *readiness, bool *tried) {
    for (; readiness->joined < readiness->count; readiness->joined++) {
        struct watch *watch = &readiness->watches[readiness->joined];
        struct wf_file *file = wf_file_join(readiness->thread->g.m, wf_descriptor(watch->fd),
                                            watch->fd, watch->generation, watch->kind);
        if (!file) return false;
        *tried &= file == watch->file;
        watch->file = file;
    }
    return true;
}

static bool register_all(const struct readiness *readiness) {
    for (unsigned i = 0; i < readiness->count; i++)
        if (!wf_file_register(readiness->watches[i].file, readiness->watches[i].direction))
            return false;
    return true;
}

/* A descriptor's two directions are next to each other. */
static bool mute_all(const struct readiness *readiness) {
    const struct watch *watches = readiness->watches;
    for (unsigned i = 0, own; i < readiness->count; i += own) {
        own = i + 1 < readiness->count && watches[i + 1].file == watches[i].file ? 2 : 1;
        if (!wf_file_mute(watches[i].file, own)) return false;
    }
    return readiness->count;
}

static enum wf_wake sleep_on_all(struct readiness *readiness, uint64_t held) {
    struct wf_thread *thread = readiness->thread;
    struct wf_waiter waiters[readiness->count + 1];
    bool quiet = wf_polling_begin(thread, held);
    for (unsigned i = 0; i < readiness->count; i++) {
        struct watch *watch = &readiness->watches[i];
        wf_pollee_watch(&thread->g, &watch->file->pollee, watch->direction, &waiters[i]);
        quiet &= wf_pollee_events(&watch->file->pollee, watch->direction) == watch->seen;
    }
    enum wf_wake wake = quiet ? wf_sleep(&thread->g, readiness->timeout.deadline) : WF_WOKEN;
    for (unsigned i = 0; i < readiness->count; i++) wf_wait_withdraw(&waiters[i]);
    wf_polling_end(thread);
    return wake;
}

static long park_until_ready(struct readiness *readiness, bool tried, uint64_t held) {
    struct wf_thread *thread = readiness->thread;
    for (;; tried = true) {
        if (tried && !register_all(readiness)) return -EOPNOTSUPP;
        enum wf_wake wake = tried ? sleep_on_all(readiness, held) : WF_WOKEN;
        bool interrupted = wake == WF_INTERRUPTED && wf_signal_take(thread);
        for (struct watch *watch = readiness->watches;
             watch < readiness->watches + readiness->count; watch++)
            watch->seen = wf_pollee_events(&watch->file->pollee, watch->direction);
        held = wf_signals_held(thread);
        long result = wf_is_filtered(thread) ? -ENOSYS : readiness->try_once(readiness, 0);
        if (result > 0) wf_signals_catch_up(thread);
        if (interrupted && (!result || wf_is_refusal(result))) return -EINTR;
        if (result || wake == WF_TIMED_OUT) return result;
    }
}

/* Returns the call's result, or a refusal. */
static long wait_for_any(struct readiness *readiness) {
    uint64_t held = wf_signals_held(readiness->thread);
    bool briefly = wf_is_event_loop(readiness->thread), tried = !briefly;
    long result = tried ? readiness->try_once(readiness, 0) : 0;
    if (result) return result;
    if (!join_all(readiness, &tried)) return -EOPNOTSUPP;
    if (briefly && mute_all(readiness))
        result = wf_outlasts_brief_wait(readiness->timeout.deadline)
                     ? readiness->try_once(readiness, WF_BRIEF_WAIT_NS)
                     : -EOPNOTSUPP;
    return result ? result : park_until_ready(readiness, tried, held);
}

/* Ready descriptors come before a signal that the temporary mask lets in. */
static long in_kernel(struct readiness *readiness) {
    struct wf_thread *thread = readiness->thread;
    bool masked = thread->delivery->restore_mask && wf_interrupted(&thread->g) &&
                  readiness->try_once && !wf_is_filtered(thread);
    long result = masked ? readiness->try_once(readiness, 0) : 0;
    if (result && !wf_is_refusal(result)) return result;
    for (unsigned i = 0; i < readiness->joined; i++) wf_file_block(readiness->watches[i].file);
    result = wf_timed_forward(thread, *readiness->call, &readiness->timeout);
    for (unsigned i = 0; i < readiness->joined; i++) wf_file_unblock(readiness->watches[i].file);
    return result;
}

static long run(struct readiness *readiness) {
    struct wf_thread *thread = readiness->thread;
    if (readiness->count > MOST_WATCHES) return wf_with_mask_restored(thread, in_kernel(readiness));
    int64_t began = wf_stamp();
    long result = wait_for_any(readiness);
    wf_timeout_count_down(&readiness->timeout, readiness->call);
    if (wf_is_refusal(result)) result = in_kernel(readiness);
    while (readiness->joined)
        wf_file_leave(&thread->g, readiness->watches[--readiness->joined].file);
    wf_note_wait(thread, began, result);
    return wf_with_mask_restored(thread, result);
}

static long begin(struct readiness *readiness, struct wf_thread *thread, struct wf_call *call,
                  int index, enum wf_timeout_form form) {
    readiness->thread = thread;
    readiness->call = call;
    readiness->timeout.index = index;
    readiness->timeout.form = form;
    readiness->try_once = NULL;
    readiness->joined = 0;
    long error = wf_timeout_read(&readiness->timeout, call);
    readiness->count = readiness->timeout.deadline.at && wf_may_park(thread) ? 0 : MOST_WATCHES + 1;
    return error;
}

static long try_call(const struct readiness *readiness, const struct wf_call *call, int64_t ns) {
    return ns ? wf_timed_block(readiness->thread, *call, &readiness->timeout, ns)
              : wf_timed_try(readiness->thread, *call, &readiness->timeout);
}

static long try_poll(struct readiness *readiness, int64_t ns) {
    return try_call(readiness, readiness->call, ns);
}

long wf_call_poll(struct wf_thread *thread, struct wf_call *call) {
    struct readiness readiness;
    bool plain = call->nr == SYS_poll;
    long error =
        begin(&readiness, thread, call, 2, plain ? WF_IN_MILLISECONDS : WF_IN_TIMESPEC_LEFT);
    if (error || (!plain && (error = wf_borrow_mask(thread, &call->arg[3], call->arg[4]))))
        return error;
    readiness.try_once = try_poll;

    unsigned given = (unsigned)call->arg[1];
    if (given > MOST_WATCHES) readiness.count = MOST_WATCHES + 1;
    struct pollfd entry;
    for (unsigned i = 0; i < given && readiness.count <= MOST_WATCHES; i++) {
        if (!wf_user_copy(&entry, (struct pollfd *)call->arg[0] + i, sizeof entry)) break;
        bool output = entry.events & (POLLOUT | POLLWRNORM | POLLWRBAND);
        if (entry.fd >= 0 && output) add_watch(&readiness, entry.fd, WF_OUTPUT);
        if (entry.fd >= 0 && (!output || entry.events & ~(POLLOUT | POLLWRNORM | POLLWRBAND)))
            add_watch(&readiness, entry.fd, WF_INPUT);
    }
    return run(&readiness);
}

static size_t set_bytes(const struct wf_call *call) {
    return wf_round_up((unsigned)call->arg[0], 64) / 8;
}

/* The program's sets change only when the call is over. */
static long try_select(struct readiness *readiness, int64_t ns) {
    const long *arg = readiness->call->arg;
    uint64_t sets[3][SET_WORDS];
    struct wf_call call = *readiness->call;
    for (int i = 0; i < 3; i++)
        if (arg[1 + i])
            call.arg[1 + i] = (long)__builtin_memcpy(sets[i], readiness->sets[i], sizeof sets[i]);
    long result = try_call(readiness, &call, ns);
    for (int i = 0; i < 3 && result > 0; i++)
        if (arg[1 + i] && !wf_user_copy((void *)arg[1 + i], sets[i], set_bytes(&call)))
            return -EFAULT;
    return result;
}

long wf_call_select(struct wf_thread *thread, struct wf_call *call) {
    struct readiness readiness;
    bool plain = call->nr == SYS_select;
    long result =
        begin(&readiness, thread, call, 4, plain ? WF_IN_TIMEVAL_LEFT : WF_IN_TIMESPEC_LEFT);
    if (result || (!plain && (result = wf_borrow_packed_mask(thread, call)))) return result;
    uint64_t sets[3][SET_WORDS] = {{0}};
    readiness.sets = sets;
    unsigned limit = (unsigned)call->arg[0];
    bool copied = limit <= FD_SETSIZE && !wf_is_filtered(thread);
    for (int i = 0; i < 3 && copied; i++)
        copied =
            !call->arg[1 + i] || wf_user_copy(sets[i], (void *)call->arg[1 + i], set_bytes(call));
    if (copied)
        readiness.try_once = try_select;
    else
        readiness.count = MOST_WATCHES + 1;
    for (unsigned fd = 0; fd < limit && readiness.count <= MOST_WATCHES; fd++) {
        if ((sets[0][fd / 64] | sets[2][fd / 64]) >> fd % 64 & 1)
            add_watch(&readiness, (int)fd, WF_INPUT);
        if (sets[1][fd / 64] >> fd % 64 & 1) add_watch(&readiness, (int)fd, WF_OUTPUT);
    }
    result = run(&readiness);
    for (int i = 0; i < 3 && copied && !result; i++)
        if (call->arg[1 + i])
            wf_user_copy((void *)call->arg[1 + i], (uint64_t[SET_WORDS]){0}, set_bytes(call));
    return result;
}
