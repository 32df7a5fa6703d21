/* Reads and writes of every form, and accept. */
#include "shim/io/attempt.h"
#include "shim/io/procfs.h"
#include "shim/io/relay.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define LARGEST_TRANSFER 0x7ffff000UL
#define NEVER_PARKED_FLAGS (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN | MSG_ZEROCOPY)

struct transfer {
    struct wf_attempt attempt;
    bool is_socket;
    bool whole; /* it goes on until every byte has been moved */
    int flags;  /* the program's MSG_ flags */
    size_t done;
    struct iovec one; /* the only piece, for the calls that take a plain buffer */
    const struct iovec *pieces;
    size_t count, offset; /* the pieces that are left, and how far the first has got */
};

/* The call as the program made it, but without blocking. */
static long try_start(struct transfer *transfer, int fd) {
    struct wf_call call = *transfer->attempt.call;
    long *arg = call.arg;
    bool input = transfer->attempt.direction == WF_INPUT;
    arg[0] = fd;
    if (call.nr == SYS_recvfrom || call.nr == SYS_sendto)
        arg[3] |= MSG_DONTWAIT;
    else if (call.nr == SYS_recvmsg || call.nr == SYS_sendmsg)
        arg[2] |= MSG_DONTWAIT;
    else if (transfer->is_socket && transfer->pieces == &transfer->one)
        call =
            (struct wf_call){input ? SYS_recvfrom : SYS_sendto, {fd, arg[1], arg[2], MSG_DONTWAIT}};
    else
        call = (struct wf_call){
            input ? SYS_preadv2 : SYS_pwritev2,
            {fd, (long)transfer->pieces, (long)transfer->count, -1, 0, RWF_NOWAIT}};
    struct wf_thread *thread = transfer->attempt.thread;
    return transfer->attempt.sees_signals ? wf_syscall_lending(thread, &call)
                                          : wf_kernel_try(&thread->g, &call);
}

/* The call for what is left after a short transfer. *first is storage for it. */
static struct wf_call rest_of(const struct transfer *transfer, int fd, bool blocking,
                              struct iovec *first, struct msghdr *message) {
    *message =
        (struct msghdr){.msg_iov = (struct iovec *)transfer->pieces, .msg_iovlen = transfer->count};
    if (transfer->offset && wf_user_copy(first, transfer->pieces, sizeof *first)) {
        *first = (struct iovec){(char *)first->iov_base + transfer->offset,
                                first->iov_len - transfer->offset};
        *message = (struct msghdr){.msg_iov = first, .msg_iovlen = 1};
    }
    if (!transfer->is_socket)
        return (struct wf_call){SYS_pwritev2,
                                {fd, (long)message->msg_iov, (long)message->msg_iovlen, -1, 0,
                                 blocking ? 0 : RWF_NOWAIT}};
    return (struct wf_call){
        transfer->attempt.direction == WF_INPUT ? SYS_recvmsg : SYS_sendmsg,
        {fd, (long)message, transfer->flags | MSG_NOSIGNAL | (blocking ? 0 : MSG_DONTWAIT)}};
}

/* Counts `moved` more bytes. Returns whether any are left. */
static bool advance(struct transfer *transfer, size_t moved) {
    transfer->done += moved;
    transfer->offset += moved;
    for (uint64_t length; transfer->count && wf_user_load64(&transfer->pieces->iov_len, &length);
         transfer->count--, transfer->pieces++) {
        if (transfer->offset < length) return transfer->done < LARGEST_TRANSFER;
        transfer->offset -= length;
    }
    return false;
}

static long try_transfer(struct wf_attempt *attempt, int fd) {
    struct transfer *transfer = wf_container(attempt, struct transfer, attempt);
    for (;;) {
        struct iovec first;
        struct msghdr message;
        long result;
        if (wf_likely(!transfer->done)) {
            result = try_start(transfer, fd);
        } else {
            struct wf_call rest = rest_of(transfer, fd, false, &first, &message);
            result = wf_kernel_try(&attempt->thread->g, &rest);
        }
        if (result <= 0 || !transfer->whole || !advance(transfer, (size_t)result)) return result;
    }
}

/* False for a call that is better left to the kernel. */
static bool describe(struct transfer *transfer, const struct wf_call *call, enum wf_kind kind) {
    const long *arg = call->arg;
    bool input = transfer->attempt.direction == WF_INPUT, has_control = false;
    transfer->one = (struct iovec){(void *)arg[1], (size_t)arg[2]};
    transfer->pieces = &transfer->one;
    transfer->count = 1;
    if (call->nr == SYS_readv || call->nr == SYS_writev) {
        transfer->pieces = (void *)arg[1];
        transfer->count = (size_t)arg[2];
    } else if (call->nr == SYS_recvmsg || call->nr == SYS_sendmsg) {
        struct msghdr message;
        if (!wf_user_copy(&message, (void *)arg[1], sizeof message)) return false;
        transfer->pieces = message.msg_iov;
        transfer->count = message.msg_iovlen;
        transfer->flags = (int)arg[2];
        has_control = message.msg_controllen;
    } else if (call->nr == SYS_recvfrom || call->nr == SYS_sendto) {
        transfer->flags = (int)arg[3];
    } else if (!arg[2]) {
        return false;
    }
    transfer->whole = !input || (kind == WF_FD_STREAM && transfer->flags & MSG_WAITALL);
    if (transfer->flags & NEVER_PARKED_FLAGS) return false;
    /* The poller does not tell when a datagram's receiver has room. */
    if (!input) return kind == WF_FD_STREAM || kind == WF_FD_PIPE;
    return !transfer->whole || !(has_control || transfer->flags & MSG_PEEK);
}

static long in_kernel(struct wf_thread *thread, struct wf_call *call, enum wf_kind kind,
                      bool input) {
    long result;
    if (kind == WF_FD_EVENTS && input) {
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

static long finish_in_kernel(struct transfer *transfer) {
    long result;
    do {
        struct iovec first;
        struct msghdr message;
        struct wf_call rest =
            rest_of(transfer, (int)transfer->attempt.call->arg[0], true, &first, &message);
        result = wf_forward_slow(transfer->attempt.thread, &rest);
    } while (result > 0 && advance(transfer, (size_t)result));
    return (long)transfer->done;
}

static WF_NOINLINE long transfer_polled(struct wf_thread *thread, struct wf_call *call,
                                        struct wf_descriptor *descriptor, enum wf_kind kind,
                                        bool input) {
    struct transfer transfer;
    transfer.attempt = (struct wf_attempt){thread,
                                           call,
                                           descriptor,
                                           try_transfer,
                                           input ? WF_INPUT : WF_OUTPUT,
                                           .sees_signals = kind == WF_FD_EVENTS};
    transfer.is_socket = kind <= WF_FD_MESSAGES;
    transfer.flags = 0;
    transfer.done = transfer.offset = 0;
    if (!describe(&transfer, call, kind)) return in_kernel(thread, call, kind, input);
    bool relays = kind == WF_FD_PIPE;
    int64_t began = relays && input ? wf_relay_await(&thread->g, descriptor, (int)call->arg[0]) : 0;
    long result = wf_attempt_run(&transfer.attempt);
    if (relays && input)
        wf_relay_read(descriptor, result, began);
    else if (relays)
        wf_relay_written(thread->g.m, descriptor, (long)transfer.done);
    if (wf_unlikely(result == -EOPNOTSUPP || (result == -ENOTSOCK && transfer.is_socket))) {
        if (result == -ENOTSOCK)
            wf_descriptor_closed((int)call->arg[0]);
        else if (!transfer.is_socket)
            wf_store(&descriptor->unpollable, true);
        return transfer.done ? finish_in_kernel(&transfer) : in_kernel(thread, call, kind, input);
    }
    if (wf_unlikely(result < 0)) wf_after_write_error(thread, result);
    return transfer.done ? (long)transfer.done : result;
}

static void note_passed_files(const struct wf_call *call) {
    uint64_t control;
    if (wf_user_load64(&((struct msghdr *)call->arg[1])->msg_controllen, &control) && control)
        wf_descriptors_shared();
}

/* A read after a write on one socket is for the peer's answer, and would block natively. But the
 * kernel often runs the peer in this M's place, and then one connection could go on for a whole
 * slice while hundreds wait. Under load, going last also spares a read that finds nothing. */
static inline void take_turns(struct wf_thread *thread, int fd) {
    struct wf_m *m = thread->g.m;
    if (m->sent_on != fd || m->sent_in_run != m->count.switches + 1) return;
    m->sent_in_run = 0;
    wf_take_turns(&thread->g);
}

long wf_call_transfer(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    bool input = call->nr == SYS_read || call->nr == SYS_readv || call->nr == SYS_recvfrom ||
                 call->nr == SYS_recvmsg;
    if (wf_unlikely(wf_is_filtered(thread))) return wf_forward(thread, call);
    if (wf_unlikely(call->nr == SYS_sendmsg)) note_passed_files(call);
    if (input) take_turns(thread, fd);
    struct wf_descriptor *descriptor = wf_descriptor(fd);
    enum wf_kind kind = wf_kind_of(descriptor, fd);
    if (kind <= WF_FD_MESSAGES && !input) {
        thread->g.m->sent_on = fd;
        thread->g.m->sent_in_run = thread->g.m->count.switches + 1;
    }
    if (kind == WF_FD_DIRECT) return wf_forward(thread, call);
    if (kind == WF_FD_TERMINAL) return wf_forward_terminal(thread, call);
    if (kind == WF_FD_HIDDEN) return -EBADF;
    if (kind > WF_FD_HIDDEN) return wf_procfs_transfer(thread, call, descriptor);
    if (!wf_may_park(thread, descriptor) || wf_load(&descriptor->nonblocking) ||
        wf_load(&descriptor->unpollable))
        return in_kernel(thread, call, kind, input);
    return transfer_polled(thread, call, descriptor, kind, input);
}

/* preadv2 and pwritev2, which at the current position and without flags are readv and writev. */
long wf_call_transfer_at(struct wf_thread *thread, struct wf_call *call) {
    if (call->arg[3] != -1 || (int)call->arg[5] || wf_is_filtered(thread))
        return wf_forward(thread, call);
    call->nr = call->nr == SYS_preadv2 ? SYS_readv : SYS_writev;
    return wf_call_transfer(thread, call);
}

long wf_call_sendmmsg(struct wf_thread *thread, struct wf_call *call) {
    wf_descriptors_shared();
    return wf_forward(thread, call);
}

static long run_or_forward(struct wf_attempt *attempt) {
    long result = wf_attempt_run(attempt);
    return result == -EOPNOTSUPP ? wf_forward(attempt->thread, attempt->call) : result;
}

static long try_recvmmsg(struct wf_attempt *attempt, int fd) {
    const long *arg = attempt->call->arg;
    return wf_kernel_try(
        &attempt->thread->g,
        &(struct wf_call){SYS_recvmmsg, {fd, arg[1], arg[2], arg[3] | MSG_DONTWAIT}});
}

long wf_call_recvmmsg(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0], flags = (int)call->arg[3];
    struct wf_descriptor *descriptor = wf_descriptor(fd);
    bool waits_once = (flags & MSG_WAITFORONE || (unsigned)call->arg[2] == 1) && !call->arg[4];
    if (!waits_once || flags & NEVER_PARKED_FLAGS || !wf_may_park(thread, descriptor) ||
        wf_kind_of(descriptor, fd) != WF_FD_MESSAGES || wf_load(&descriptor->nonblocking))
        return wf_forward(thread, call);
    return run_or_forward(
        &(struct wf_attempt){thread, call, descriptor, try_recvmmsg, .direction = WF_INPUT});
}

/* accept has no way not to block. So one G at a time looks for a connection and then takes it;
 * only another process can get in between. */
static long try_accept(struct wf_attempt *attempt, int fd) {
    if (wf_swap(&attempt->descriptor->accepting, true)) return -EAGAIN;
    long result = -EAGAIN;
    if (wf_sys(poll, &((struct pollfd){fd, POLLIN, 0}), 1, 0) > 0) {
        struct wf_call call = *attempt->call;
        call.arg[0] = fd;
        wf_attempt_unpin(attempt);
        result = wf_forward(attempt->thread, &call);
    }
    wf_store_fenced(&attempt->descriptor->accepting, false);
    return result;
}

static bool waits_for_connections(struct wf_descriptor *descriptor, int fd) {
    int listens = wf_load(&descriptor->listens);
    if (!listens)
        wf_sys(getsockopt, fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    if (listens) wf_store(&descriptor->listens, true);
    return listens && !wf_load(&descriptor->nonblocking) &&
           wf_descriptor_blocks(descriptor, fd, WF_INPUT, &(int64_t){0});
}

long wf_call_accept(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    struct wf_descriptor *descriptor = wf_descriptor(fd);
    if (!wf_may_park(thread, descriptor)) return wf_forward(thread, call);
    enum wf_kind kind = wf_kind_of(descriptor, fd);
    long result = kind <= WF_FD_MESSAGES && waits_for_connections(descriptor, fd)
                      ? run_or_forward(&(struct wf_attempt){thread, call, descriptor, try_accept,
                                                            WF_INPUT, .always_pass = true})
                      : wf_forward(thread, call);
    if (result >= 0)
        wf_descriptor_created((int)result, kind <= WF_FD_MESSAGES ? kind : WF_FD_UNKNOWN);
    return result;
}
