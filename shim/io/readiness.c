/* poll, select and epoll_wait. Each is made with no timeout, and again whenever the poller has
 * news of one of its descriptors. */
#include "shim/io/attempt.h"
#include "shim/io/event_loop.h"

#include <poll.h>
#include <sys/select.h>

/* A thread that watches more than this is an event loop. There are few of those, and the kernel
 * serves them more cheaply than queueing on each descriptor would. */
#define MOST_WATCHES 32
#define SET_WORDS (FD_SETSIZE / 64)

struct watch {
    int fd;
    enum wf_direction direction;
    uint32_t seen;
    struct wf_file *file;
};

struct readiness {
    struct wf_thread *thread;
    struct wf_call *call; /* without its signal mask */
    struct wf_deadline deadline;
    long *milliseconds; /* the argument that holds the timeout in that form, if one does */
    long (*try_once)(struct readiness *readiness, int milliseconds);
    uint64_t (*sets)[SET_WORDS]; /* select's three, as the program gave them */
    unsigned count;              /* more than MOST_WATCHES if it cannot park */
    struct watch watches[MOST_WATCHES];
};

static void add_watch(struct readiness *readiness, int fd, enum wf_direction direction) {
    if (readiness->count >= MOST_WATCHES || wf_kind_of(wf_descriptor(fd), fd) >= WF_FD_DIRECT) {
        readiness->count = MOST_WATCHES + 1;
        return;
    }
    struct wf_file *file = wf_load_acquire(&wf_descriptor(fd)->file);
    readiness->watches[readiness->count++] =
        (struct watch){fd, direction, file ? wf_pollee_events(&file->pollee, direction) : 0, file};
}

/* Calls whose timeout is a struct get the time left from the kernel itself. */
static long in_kernel(struct wf_thread *thread, struct wf_call *call, long *milliseconds,
                      struct wf_deadline deadline) {
    long result;
    for (bool done = false; !done; wf_polling_end(thread)) {
        if (milliseconds && deadline.at != WF_NEVER && (int)*milliseconds)
            *milliseconds = (wf_deadline_left(deadline) + WF_MS - 1) / WF_MS;
        wf_polling_begin(thread, 0);
        done = wf_forward_lending(thread, call, deadline.at && wf_others_runnable(&thread->g),
                                  &result);
    }
    if (result > 0 && deadline.at) wf_signals_catch_up(thread);
    /* With its temporary mask gone, a restarted call would wait for a signal that has come. */
    return result == -WF_ERESTARTNOINTR && thread->delivery->restore_mask ? -EINTR : result;
}

/* Returns whether the first try is still good. */
static bool join_all(struct readiness *readiness, unsigned *joined) {
    bool current = true;
    for (; *joined < readiness->count; ++*joined) {
        struct watch *watch = &readiness->watches[*joined];
        struct wf_file *file =
            wf_file_join(readiness->thread->g.m, wf_descriptor(watch->fd), watch->fd);
        if (file && wf_file_register(file, watch->direction))
            wf_file_leave(readiness->thread->g.m, file), file = NULL;
        if (!file) break;
        current &= file == watch->file;
        watch->file = file;
    }
    return current;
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
    enum wf_wake wake = quiet ? wf_sleep(&thread->g, readiness->deadline) : WF_WOKEN;
    for (unsigned i = 0; i < readiness->count; i++) wf_wait_withdraw(&waiters[i]);
    wf_polling_end(thread);
    return wake;
}

static long park_until_ready(struct readiness *readiness, bool tried, uint64_t held) {
    for (;; tried = true) {
        enum wf_wake wake = tried ? sleep_on_all(readiness, held) : WF_WOKEN;
        bool interrupted = wake == WF_INTERRUPTED && wf_signal_take(readiness->thread);
        for (struct watch *watch = readiness->watches;
             watch < readiness->watches + readiness->count; watch++)
            watch->seen = wf_pollee_events(&watch->file->pollee, watch->direction);
        held = wf_signals_held(readiness->thread);
        long result = readiness->try_once(readiness, 0);
        if (result || wake == WF_TIMED_OUT || interrupted)
            return result || !interrupted ? result : -EINTR;
    }
}

/* Returns 0 if the wait goes on, and -EOPNOTSUPP if all that is left of it is for the kernel. */
static long block_briefly(struct readiness *readiness) {
    unsigned occupied = 0;
    for (const struct watch *watch = readiness->watches; occupied < readiness->count;
         occupied++, watch++)
        if (!(occupied && watch[-1].fd == watch->fd) &&
            !wf_descriptor_occupy(wf_descriptor(watch->fd), watch->fd))
            break;
    long result = 0;
    if (occupied && occupied == readiness->count) {
        int milliseconds = wf_brief_wait_ms(readiness->deadline);
        result = milliseconds ? readiness->try_once(readiness, milliseconds) : -EOPNOTSUPP;
    }
    while (occupied) wf_store(&wf_descriptor(readiness->watches[--occupied].fd)->occupied, false);
    return result;
}

static long wait_for_any(struct readiness *readiness) {
    struct wf_thread *thread = readiness->thread;
    uint64_t held = wf_signals_held(thread);
    long result = readiness->try_once(readiness, 0);
    if (result) return result;
    unsigned joined = 0;
    bool current = join_all(readiness, &joined), complete = joined == readiness->count;
    if (complete) result = park_until_ready(readiness, current, held);
    while (joined) wf_file_leave(thread->g.m, readiness->watches[--joined].file);
    if (result > 0) wf_signals_catch_up(thread);
    return complete ? result : -EOPNOTSUPP;
}

/* A kick makes a call with no timeout fail, but only after it has found nothing. */
static long try_call(struct wf_thread *thread, struct wf_call *call, bool blocks) {
    if (!blocks) {
        long result = wf_syscall_lending(thread, call);
        return result == -EINTR ? 0 : result;
    }
    long result = in_kernel(thread, call, NULL, WF_NO_DEADLINE);
    return result == -WF_ERESTARTNOINTR ? -EINTR : result;
}

/* A lent signal makes a signalfd ready in the program's epoll set, but only to this task. If the
 * poller's M looked at that set first, the kernel would drop the news. */
static struct wf_file *hide_from_poller(struct wf_thread *thread, int fd) {
    if (wf_likely(!wf_signals_held(thread)) || wf_known_kind(fd) != WF_FD_EVENTS) return NULL;
    struct wf_file *file = wf_file_join(thread->g.m, wf_descriptor(fd), fd);
    if (file) wf_file_mute(file);
    return file;
}

static void show_to_poller(struct wf_thread *thread, struct wf_file *file) {
    if (!file) return;
    wf_file_register(file, WF_INPUT);
    wf_file_leave(thread->g.m, file);
}

static long borrow_mask(struct wf_thread *thread, long *set, long size) {
    long error = *set ? wf_mask_borrow(thread, (void *)*set, size) : 0;
    *set = 0;
    return error;
}

/* For a call whose sixth argument points at the set's address and size. */
static long borrow_packed_mask(struct wf_thread *thread, struct wf_call *call) {
    long mask[2] = {0};
    if (call->arg[5] && !wf_user_copy(mask, (void *)call->arg[5], sizeof mask)) return -EFAULT;
    call->arg[5] = 0;
    return borrow_mask(thread, &mask[0], mask[1]);
}

/* A handler that is due although the call succeeded still runs under the temporary mask. */
static long with_mask_restored(struct wf_thread *thread, long result) {
    if (!thread->delivery->ready) wf_mask_restore(thread);
    return result;
}

static long read_timeout(const struct wf_call *call, int index, bool in_milliseconds,
                         struct wf_deadline *deadline) {
    int64_t ns = (int)call->arg[index] < 0 ? WF_NEVER : (int)call->arg[index] * WF_MS;
    long error = in_milliseconds ? 0 : wf_read_time((void *)call->arg[index], &ns);
    *deadline = ns ? wf_deadline_after(ns) : (struct wf_deadline){0};
    return error;
}

static bool may_wait(const struct readiness *readiness) {
    return readiness->deadline.at && !wf_load(&readiness->thread->g.bound) &&
           !wf_is_filtered(readiness->thread);
}

static long run(struct readiness *readiness, void *time_left, bool in_microseconds) {
    struct wf_thread *thread = readiness->thread;
    bool may_park = readiness->count <= MOST_WATCHES;
    int64_t began = wf_stamp();
    long result = may_park ? 0 : -EOPNOTSUPP;
    if (may_park && wf_is_event_loop(thread) && !wf_interrupted(&thread->g))
        result = block_briefly(readiness);
    if (!result) result = wait_for_any(readiness);
    if (result == -EOPNOTSUPP) {
        /* Ready descriptors come before a signal that the temporary mask lets in. */
        bool masked =
            thread->delivery->restore_mask && wf_interrupted(&thread->g) && readiness->try_once;
        result = masked ? readiness->try_once(readiness, 0) : 0;
        if (!result)
            result =
                in_kernel(thread, readiness->call, readiness->milliseconds, readiness->deadline);
    } else if (time_left) {
        struct timespec left = wf_timespec(wf_deadline_left(readiness->deadline));
        if (in_microseconds) left.tv_nsec /= WF_US;
        wf_user_copy(time_left, &left, sizeof left);
    }
    if (may_park) wf_note_wait(thread, began, result);
    return with_mask_restored(thread, result);
}

static void begin(struct readiness *readiness, struct wf_thread *thread, struct wf_call *call) {
    readiness->thread = thread;
    readiness->call = call;
    readiness->milliseconds = NULL;
    readiness->try_once = NULL;
    readiness->count = 0;
}

static long try_poll(struct readiness *readiness, int milliseconds) {
    const long *arg = readiness->call->arg;
    return try_call(readiness->thread, &(struct wf_call){SYS_poll, {arg[0], arg[1], milliseconds}},
                    milliseconds);
}

long wf_call_poll(struct wf_thread *thread, struct wf_call *call) {
    struct readiness readiness;
    begin(&readiness, thread, call);
    bool plain = call->nr == SYS_poll;
    long error = read_timeout(call, 2, plain, &readiness.deadline);
    if (error || (!plain && (error = borrow_mask(thread, &call->arg[3], call->arg[4]))))
        return error;
    if (plain) readiness.milliseconds = &call->arg[2];
    if (!wf_is_filtered(thread)) readiness.try_once = try_poll;

    unsigned given = (unsigned)call->arg[1];
    if (!may_wait(&readiness) || given > MOST_WATCHES) readiness.count = MOST_WATCHES + 1;
    struct pollfd entry;
    for (unsigned i = 0; i < given && readiness.count <= MOST_WATCHES; i++) {
        if (!wf_user_copy(&entry, (struct pollfd *)call->arg[0] + i, sizeof entry)) break;
        bool output = entry.events & (POLLOUT | POLLWRNORM | POLLWRBAND);
        if (entry.fd >= 0 && output) add_watch(&readiness, entry.fd, WF_OUTPUT);
        if (entry.fd >= 0 && (!output || entry.events & ~(POLLOUT | POLLWRNORM | POLLWRBAND)))
            add_watch(&readiness, entry.fd, WF_INPUT);
    }
    return run(&readiness, plain ? NULL : (void *)call->arg[2], false);
}

static size_t set_bytes(const struct wf_call *call) {
    return wf_round_up((unsigned)call->arg[0], 64) / 8;
}

/* The program's sets change only when the call is over. */
static long try_select(struct readiness *readiness, int milliseconds) {
    const long *arg = readiness->call->arg;
    uint64_t sets[3][SET_WORDS];
    struct timespec timeout = wf_timespec(milliseconds * WF_MS);
    struct wf_call call = {SYS_pselect6, {arg[0], 0, 0, 0, (long)&timeout}};
    for (int i = 0; i < 3; i++)
        if (arg[1 + i])
            call.arg[1 + i] = (long)__builtin_memcpy(sets[i], readiness->sets[i], sizeof sets[i]);
    long result = try_call(readiness->thread, &call, milliseconds);
    for (int i = 0; i < 3 && result > 0; i++)
        if (arg[1 + i] && !wf_user_copy((void *)arg[1 + i], sets[i], set_bytes(readiness->call)))
            return -EFAULT;
    return result;
}

static long read_select_arguments(struct readiness *readiness) {
    struct wf_call *call = readiness->call;
    if (call->nr == SYS_pselect6) {
        long error = read_timeout(call, 4, false, &readiness->deadline);
        return error ? error : borrow_packed_mask(readiness->thread, call);
    }
    struct timeval given = {0};
    if (call->arg[4] && !wf_user_copy(&given, (void *)call->arg[4], sizeof given)) return -EFAULT;
    struct timespec time = {given.tv_sec + given.tv_usec / 1000000,
                            given.tv_usec % 1000000 * WF_US};
    return read_timeout(&(struct wf_call){.arg = {call->arg[4] ? (long)&time : 0}}, 0, false,
                        &readiness->deadline);
}

long wf_call_select(struct wf_thread *thread, struct wf_call *call) {
    struct readiness readiness;
    begin(&readiness, thread, call);
    long result = read_select_arguments(&readiness);
    if (result) return result;
    uint64_t sets[3][SET_WORDS] = {{0}};
    readiness.sets = sets;
    unsigned limit = (unsigned)call->arg[0];
    bool copied = limit <= FD_SETSIZE && !wf_is_filtered(thread);
    for (int i = 0; i < 3 && copied; i++)
        copied =
            !call->arg[1 + i] || wf_user_copy(sets[i], (void *)call->arg[1 + i], set_bytes(call));
    if (copied) readiness.try_once = try_select;
    if (!copied || !may_wait(&readiness)) readiness.count = MOST_WATCHES + 1;
    for (unsigned fd = 0; fd < limit && readiness.count <= MOST_WATCHES; fd++) {
        if ((sets[0][fd / 64] | sets[2][fd / 64]) >> fd % 64 & 1)
            add_watch(&readiness, (int)fd, WF_INPUT);
        if (sets[1][fd / 64] >> fd % 64 & 1) add_watch(&readiness, (int)fd, WF_OUTPUT);
    }
    result = run(&readiness, (void *)call->arg[4], call->nr == SYS_select);
    for (int i = 0; i < 3 && copied && !result; i++)
        if (call->arg[1 + i])
            wf_user_copy((void *)call->arg[1 + i], (uint64_t[SET_WORDS]){0}, set_bytes(call));
    return result;
}

static long try_epoll(struct wf_attempt *attempt, int fd) {
    const long *arg = attempt->call->arg;
    struct wf_file *hidden = hide_from_poller(attempt->thread, fd);
    long result = try_call(attempt->thread,
                           &(struct wf_call){SYS_epoll_wait, {fd, arg[1], arg[2], 0}}, false);
    show_to_poller(attempt->thread, hidden);
    return result ? result : -EAGAIN;
}

/* As block_briefly, but -EAGAIN means that the wait goes on. */
static long epoll_briefly(struct wf_attempt *attempt) {
    struct wf_call call = *attempt->call;
    if (!wf_is_event_loop(attempt->thread) || wf_interrupted(&attempt->thread->g) ||
        !wf_descriptor_occupy(attempt->descriptor, (int)call.arg[0]))
        return -EAGAIN;
    call.nr = SYS_epoll_wait;
    call.arg[3] = wf_brief_wait_ms(attempt->deadline);
    long result = call.arg[3] ? try_call(attempt->thread, &call, true) : -EOPNOTSUPP;
    wf_store(&attempt->descriptor->occupied, false);
    return result ? result : -EAGAIN;
}

long wf_call_epoll_wait(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    struct wf_attempt attempt = {thread,
                                 call,
                                 wf_descriptor(fd),
                                 try_epoll,
                                 WF_INPUT,
                                 .sees_signals = true,
                                 .has_deadline = true};
    long result = read_timeout(call, 3, call->nr != SYS_epoll_pwait2, &attempt.deadline);
    if (result ||
        (call->nr != SYS_epoll_wait && (result = borrow_mask(thread, &call->arg[4], call->arg[5]))))
        return result;
    bool parks = attempt.deadline.at && wf_may_park(thread, attempt.descriptor) &&
                 wf_kind_of(attempt.descriptor, fd) == WF_FD_EVENTS;
    int64_t began = wf_stamp();
    result = parks ? epoll_briefly(&attempt) : -EOPNOTSUPP;
    if (result == -EAGAIN) result = wf_attempt_run(&attempt);
    if (result == -EOPNOTSUPP) {
        if (call->nr == SYS_epoll_pwait2 && call->arg[3] && !wf_is_filtered(thread))
            call->nr = SYS_epoll_wait, call->arg[3] = attempt.deadline.at != 0;
        struct wf_file *hidden = attempt.deadline.at ? NULL : hide_from_poller(thread, fd);
        result = in_kernel(thread, call, call->nr == SYS_epoll_pwait2 ? NULL : &call->arg[3],
                           attempt.deadline);
        show_to_poller(thread, hidden);
    }
    if (parks) wf_note_wait(thread, began, result);
    return with_mask_restored(thread, result == -EAGAIN ? 0 : result);
}

long wf_call_io_pgetevents(struct wf_thread *thread, struct wf_call *call) {
    long error = borrow_packed_mask(thread, call);
    return error ? error
                 : with_mask_restored(thread, in_kernel(thread, call, NULL, WF_NO_DEADLINE));
}
