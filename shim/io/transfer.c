/* Reads and writes of every form. */
#include "shim/io/transfer.h"

#include "runtime/policy/next.h"
#include "shim/io/calls.h"
#include "shim/io/options.h"
#include "shim/io/procfs.h"
#include "shim/io/relay.h"
#include "shim/signal/calls.h"

#include <sys/socket.h>

/* The flags that mean the same to a try as to the blocking call. */
#define PARKED_INPUT_FLAGS (MSG_PEEK | MSG_WAITALL | MSG_TRUNC | MSG_CMSG_CLOEXEC | MSG_NOSIGNAL)
#define PARKED_OUTPUT_FLAGS (MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_DONTROUTE | MSG_CONFIRM)

/* Pipes and Unix sockets take this much whole or not at all, and TCP nearly always does. */
#define SMALL_WRITE 2048

static struct wf_transfer *transfer_of(struct wf_attempt *attempt) {
    return wf_container(attempt, struct wf_transfer, attempt);
}

/* The call as the program made it, but without blocking. */
static WF_ALWAYS_INLINE long try_start(struct wf_transfer *transfer, int fd) {
    struct wf_attempt *attempt = &transfer->attempt;
    struct wf_call call = *attempt->call;
    long *arg = call.arg;
    bool input = attempt->direction == WF_INPUT;
    arg[0] = fd;
    if (call.nr == SYS_recvfrom || call.nr == SYS_sendto)
        arg[3] |= MSG_DONTWAIT;
    else if (call.nr == SYS_recvmsg || call.nr == SYS_sendmsg)
        arg[2] |= MSG_DONTWAIT;
    else if (wf_is_socket(attempt->kind) && transfer->pieces == &transfer->one)
        call =
            (struct wf_call){input ? SYS_recvfrom : SYS_sendto, {fd, arg[1], arg[2], MSG_DONTWAIT}};
    else
        call = (struct wf_call){
            input ? SYS_preadv2 : SYS_pwritev2,
            {fd, (long)transfer->pieces, (long)transfer->count, -1, 0, RWF_NOWAIT}};
    long result =
        attempt->sees_signals ? wf_syscall_lending(attempt->thread, &call) : wf_syscall(&call);
    /* A send that starts TCP Fast Open would have waited for the connection. */
    return result == -EINPROGRESS ? -EOPNOTSUPP : result;
}

/* Only recvmsg shows that a receive has met descriptors, with which it ends. */
static WF_NOINLINE long receive_on_unix_stream(struct wf_transfer *transfer, int fd) {
    if (transfer->done || transfer->form != SYS_recvmsg) return wf_remainder_try(transfer, fd);
    long result = try_start(transfer, fd);
    uint32_t flags;
    if (result > 0 &&
        wf_user_load32(&((struct msghdr *)transfer->attempt.call->arg[1])->msg_flags, &flags))
        transfer->whole = !wf_dropped_descriptors(fd, (int)flags);
    return result;
}

/* A send that has waited raises no SIGPIPE, and takes the pending error. */
static long resend_on_unix_stream(struct wf_transfer *transfer, int fd) {
    long result = wf_remainder_try(transfer, fd);
    int error = result == -EPIPE ? wf_socket_option(fd, SOL_SOCKET, SO_ERROR) : 0;
    return error ? -error : result;
}

static inline long try_step(struct wf_transfer *transfer, int fd) {
    const struct wf_attempt *attempt = &transfer->attempt;
    if (transfer->whole && attempt->kind == WF_FD_UNIX_STREAM) {
        if (attempt->direction == WF_INPUT) return receive_on_unix_stream(transfer, fd);
        if (transfer->done || attempt->waited) return resend_on_unix_stream(transfer, fd);
    }
    return wf_likely(!transfer->done) ? try_start(transfer, fd) : wf_remainder_try(transfer, fd);
}

/* Only a G that has joined the file goes on after part of the data. */
static long try_transfer(struct wf_attempt *attempt, int fd) {
    struct wf_transfer *transfer = transfer_of(attempt);
    for (;;) {
        long result = try_step(transfer, fd);
        if (wf_unlikely(result < 0)) {
            if (result == -EOPNOTSUPP && !wf_is_socket(attempt->kind))
                wf_store(&attempt->descriptor->unpollable, true);
            wf_after_write_error(attempt->thread, result);
            return result;
        }
        if (!result || !(transfer->whole || transfer->done)) return result;
        if (!wf_transfer_advance(transfer, (size_t)result) || !transfer->whole) return result;
        if (!attempt->file) return -EAGAIN;
    }
}

/* False for a call that is better left to the kernel. */
static bool describe(struct wf_transfer *transfer, const long *arg) {
    struct wf_attempt *attempt = &transfer->attempt;
    bool input = attempt->direction == WF_INPUT, has_extras = false;
    transfer->one = (struct iovec){(void *)arg[1], (size_t)arg[2]};
    transfer->pieces = &transfer->one;
    transfer->count = 1;
    if (transfer->form == SYS_readv || transfer->form == SYS_writev) {
        transfer->pieces = (void *)arg[1];
        transfer->count = (size_t)arg[2];
    } else if (transfer->form == SYS_recvmsg || transfer->form == SYS_sendmsg) {
        struct msghdr message;
        if (!wf_user_copy(&message, (void *)arg[1], sizeof message)) return false;
        transfer->pieces = message.msg_iov;
        transfer->count = message.msg_iovlen;
        transfer->flags = (int)arg[2];
        has_extras = message.msg_controllen;
    } else if (transfer->form == SYS_recvfrom || transfer->form == SYS_sendto) {
        transfer->flags = (int)arg[3];
        has_extras = arg[4] && attempt->kind == WF_FD_UNIX_STREAM;
    } else if (!arg[2]) {
        return false;
    }
    if (transfer->flags & ~(input ? PARKED_INPUT_FLAGS : PARKED_OUTPUT_FLAGS)) return false;
    transfer->whole = !input || (wf_is_stream(attempt->kind) && transfer->flags & MSG_WAITALL);
    attempt->joins_first =
        transfer->whole && (input || transfer->pieces != &transfer->one || arg[2] > SMALL_WRITE);
    /* Control messages and addresses belong to the whole call, and a peek would start from the
     * front again. */
    return !transfer->whole || !(has_extras || transfer->flags & MSG_PEEK);
}

static long in_kernel(struct wf_thread *thread, struct wf_call *call, enum wf_kind kind,
                      bool input) {
    long result;
    if ((kind == WF_FD_SIGNALS || kind == WF_FD_ANONYMOUS) && input) {
        for (bool done = false; !done; wf_polling_end(thread)) {
            wf_polling_begin(thread, 0);
            done = wf_forward_lending(thread, call, false, &result);
        }
        return result;
    }
    result = wf_forward(thread, call);
    /* A pipe that loses its reader half-way raises SIGPIPE and yet returns a count. */
    if (kind == WF_FD_PIPE && !input && result > 0 &&
        (call->nr != SYS_write || result < call->arg[2]))
        wf_after_write_error(thread, -EPIPE);
    return result;
}

static long finish_in_kernel(struct wf_attempt *attempt, int fd) {
    struct wf_transfer *transfer = transfer_of(attempt);
    if (transfer->done) {
        wf_remainder_finish(transfer, fd);
        return (long)transfer->done;
    }
    struct wf_call call = wf_attempt_call(attempt, fd);
    return in_kernel(attempt->thread, &call, attempt->kind, attempt->direction == WF_INPUT);
}

/* A kept error comes in place of the end of a TCP stream, unless the call asked for nothing. */
static inline long with_kept_error(struct wf_thread *thread, const struct wf_call *call,
                                   struct wf_descriptor *descriptor, bool reads_tcp, long result) {
    if (wf_likely(result) || !reads_tcp || (call->nr != SYS_recvmsg && !call->arg[2]))
        return result;
    return -wf_take_kept_error(&thread->g, descriptor);
}

static WF_NOINLINE long transfer_unpolled(struct wf_thread *thread, struct wf_call *call,
                                          struct wf_descriptor *descriptor, enum wf_kind kind,
                                          bool input) {
    long result = in_kernel(thread, call, kind, input);
    return with_kept_error(thread, call, descriptor, kind == WF_FD_TCP && input, result);
}

static WF_NOINLINE long transfer_polled(struct wf_thread *thread, struct wf_call *call, long form,
                                        struct wf_descriptor *descriptor, enum wf_kind kind,
                                        bool input) {
    struct wf_transfer transfer;
    transfer.attempt = (struct wf_attempt){thread,
                                           call,
                                           descriptor,
                                           try_transfer,
                                           finish_in_kernel,
                                           kind,
                                           input ? WF_INPUT : WF_OUTPUT,
                                           .sees_signals = kind == WF_FD_SIGNALS};
    transfer.form = form;
    transfer.flags = 0;
    transfer.done = transfer.offset = 0;
    if (!describe(&transfer, call->arg))
        return transfer_unpolled(thread, call, descriptor, kind, input);
    bool relays = kind == WF_FD_PIPE;
    int64_t began = relays && input ? wf_relay_await(&thread->g, descriptor, (int)call->arg[0]) : 0;
    long result = wf_attempt_run(&transfer.attempt);
    if (relays && input)
        wf_relay_read(descriptor, result, began);
    else if (relays)
        wf_relay_written(thread->g.m, descriptor, (long)transfer.done);
    if (wf_unlikely(result == -ENOTSOCK && wf_is_socket(kind))) { /* closed without notice */
        wf_descriptor_demote(descriptor, kind, WF_FD_ANONYMOUS);
        return wf_forward(thread, call);
    }
    if (transfer.done) return (long)transfer.done;
    return with_kept_error(thread, call, descriptor, kind == WF_FD_TCP && input, result);
}

static WF_NOINLINE void share_passed_files(struct wf_thread *thread, const struct msghdr *given) {
    struct msghdr message;
    struct cmsghdr header;
    if (!wf_user_copy(&message, given, sizeof message)) return;
    for (size_t at = 0; at + sizeof header <= message.msg_controllen;
         at += CMSG_ALIGN(header.cmsg_len)) {
        const char *start = (char *)message.msg_control + at;
        if (!wf_user_copy(&header, start, sizeof header) || header.cmsg_len < sizeof header ||
            header.cmsg_len > message.msg_controllen - at)
            return;
        if (header.cmsg_level != SOL_SOCKET || header.cmsg_type != SCM_RIGHTS) continue;
        if (!wf_shares_table(thread)) wf_table_shared(thread);
        uint32_t fd;
        for (size_t i = sizeof header;
             i + sizeof fd <= header.cmsg_len && wf_user_load32(start + i, &fd); i += sizeof fd)
            if (wf_descriptor_find((int)fd))
                wf_descriptor_shared(thread, wf_descriptor_find((int)fd));
    }
}

static inline bool is_input(long form) {
    return form == SYS_read || form == SYS_readv || form == SYS_recvfrom || form == SYS_recvmsg;
}

static inline long transfer_by_kind(struct wf_thread *thread, struct wf_call *call, long form) {
    int fd = (int)call->arg[0], error;
    bool input = is_input(form);
    if (wf_unlikely(form == SYS_sendmsg)) share_passed_files(thread, (void *)call->arg[1]);
    if (wf_unlikely(wf_is_filtered(thread))) return wf_forward(thread, call);
    if (input) wf_before_read(&thread->g, fd);
    struct wf_descriptor *descriptor = wf_descriptor_for(thread, fd);
    enum wf_kind kind = wf_kind_of(thread, descriptor, fd);
    if (kind == WF_FD_DIRECT) return wf_forward(thread, call);
    if (kind == WF_FD_TERMINAL) return wf_forward_terminal(thread, call);
    if (kind == WF_FD_HIDDEN) return -EBADF;
    if (kind > WF_FD_HIDDEN) return wf_procfs_transfer(thread, call, form, descriptor);
    if (!descriptor) return in_kernel(thread, call, kind, input);
    if (wf_is_socket(kind) && !input) {
        if (wf_unlikely(wf_load(&descriptor->kept_error)) &&
            (error = wf_take_kept_error(&thread->g, descriptor)))
            return -error;
        wf_before_send(&thread->g, fd);
    }
    bool parks = wf_kind_allows(kind, input ? WF_USE_READ : WF_USE_WRITE) && wf_may_park(thread) &&
                 !wf_seems_nonblocking(descriptor) && !wf_load(&descriptor->unpollable);
    return parks ? transfer_polled(thread, call, form, descriptor, kind, input)
                 : transfer_unpolled(thread, call, descriptor, kind, input);
}

/* A kick makes the kernel return what it has moved so far, where natively the call would go on. */
static WF_NOINLINE long resume(struct wf_thread *thread, struct wf_call *call, long form,
                               long moved) {
    int fd = (int)call->arg[0];
    bool input = is_input(form);
    struct wf_descriptor *descriptor = wf_descriptor_for(thread, fd);
    enum wf_kind kind = wf_kind_of(thread, descriptor, fd);
    if (kind == WF_FD_TCP && !descriptor)
        kind = WF_FD_SOCKET; /* which keeps no error in its notes */
    bool streams = wf_is_socket(kind) || kind == WF_FD_PIPE || kind == WF_FD_TERMINAL;
    if (!streams || !wf_only_weft_cut_short(thread, moved)) return moved;
    struct wf_transfer transfer = {
        {thread, call, descriptor, .kind = kind, .direction = input ? WF_INPUT : WF_OUTPUT},
        .form = form};
    bool plain = describe(&transfer, call->arg);
    if (transfer.whole && (plain || !input) && wf_transfer_advance(&transfer, (size_t)moved))
        wf_remainder_finish(&transfer, fd);
    return wf_max(moved, (long)transfer.done);
}

static long transfer(struct wf_thread *thread, struct wf_call *call, long form) {
    long result = transfer_by_kind(thread, call, form);
    return wf_unlikely(thread->delivery->cut_short) ? resume(thread, call, form, result) : result;
}

long wf_call_transfer(struct wf_thread *thread, struct wf_call *call) {
    return transfer(thread, call, call->nr);
}

/* preadv2 and pwritev2, which at the current position and without flags are readv and writev. */
long wf_call_transfer_at(struct wf_thread *thread, struct wf_call *call) {
    if (call->arg[3] != -1 || (int)call->arg[5]) return wf_forward(thread, call);
    return transfer(thread, call, call->nr == SYS_preadv2 ? SYS_readv : SYS_writev);
}

long wf_call_sendmmsg(struct wf_thread *thread, struct wf_call *call) {
    const struct mmsghdr *messages = (void *)call->arg[1];
    for (unsigned i = 0; i < (unsigned)call->arg[2] && i < UIO_MAXIOV; i++)
        share_passed_files(thread, &messages[i].msg_hdr);
    return wf_call_bulk_write(thread, call);
}

static long try_recvmmsg(struct wf_attempt *attempt, int fd) {
    const long *arg = attempt->call->arg;
    return wf_syscall(&(struct wf_call){SYS_recvmmsg, {fd, arg[1], arg[2], arg[3] | MSG_DONTWAIT}});
}

long wf_call_recvmmsg(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0], flags = (int)call->arg[3];
    bool waits_once = (flags & MSG_WAITFORONE || (unsigned)call->arg[2] == 1) && !call->arg[4];
    if (!waits_once || flags & ~(PARKED_INPUT_FLAGS | MSG_WAITFORONE) || !wf_may_park(thread))
        return wf_forward(thread, call);
    struct wf_descriptor *descriptor = wf_descriptor(fd);
    enum wf_kind kind = wf_kind_of(thread, descriptor, fd);
    if (!descriptor || (kind != WF_FD_DATAGRAM && kind != WF_FD_UNIX_SEQPACKET) ||
        wf_seems_nonblocking(descriptor))
        return wf_forward(thread, call);
    return wf_attempt_run(&(struct wf_attempt){thread, call, descriptor, try_recvmmsg,
                                               wf_attempt_forward, kind, .direction = WF_INPUT});
}
