/* The rest of a transfer.
 *
 * To the kernel each try is a new call, which has moved nothing yet. TCP gives such a call the
 * socket's pending error and clears it, where the blocking call would return its count and leave
 * the error for the next. Losing it would make a reset look like a clean end. So a try is made only
 * if a poll shows that the connection stands. An error that arrives in between is kept in the
 * descriptor's notes for the next call; `continuing` makes a reader that sees the end of the
 * stream wait for that. */
#include "runtime/mem/pages.h"
#include "shim/io/calls.h"
#include "shim/io/closing.h"
#include "shim/io/transfer.h"

#include <limits.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#ifndef SO_PASSPIDFD
#define SO_PASSPIDFD 76
#endif

#define LARGEST_TRANSFER 0x7ffff000UL
#define WINDOW 16

bool wf_transfer_advance(struct wf_transfer *transfer, size_t moved) {
    transfer->attempt.begun = transfer->attempt.progressed = true;
    transfer->done += moved;
    transfer->offset += moved;
    for (uint64_t length; transfer->count && wf_user_load64(&transfer->pieces->iov_len, &length);
         transfer->count--, transfer->pieces++) {
        if (transfer->offset < length) return transfer->done < LARGEST_TRANSFER;
        transfer->offset -= length;
    }
    return false;
}

/* Copies up to `room` of the pieces that are left. Returns how many. */
static size_t copy_pieces(const struct wf_transfer *transfer, struct iovec *pieces, size_t room) {
    size_t count = 0, allowed = LARGEST_TRANSFER - transfer->done;
    for (; count < room && count < transfer->count && allowed; count++) {
        struct iovec *piece = &pieces[count];
        size_t skipped = count ? 0 : transfer->offset;
        if (!wf_user_copy(piece, &transfer->pieces[count], sizeof *piece)) break;
        piece->iov_base = (char *)piece->iov_base + skipped;
        piece->iov_len = piece->iov_len - skipped < allowed ? piece->iov_len - skipped : allowed;
        allowed -= piece->iov_len;
    }
    return count;
}

/* The same system call as the program's, which a seccomp filter is sure to allow. */
static struct wf_call in_own_form(const struct wf_transfer *transfer, int fd,
                                  struct msghdr *message) {
    long nr = transfer->attempt.call->nr, flags = transfer->flags;
    const struct iovec *first = message->msg_iov;
    if (nr == SYS_sendmsg || nr == SYS_recvmsg)
        return (struct wf_call){nr, {fd, (long)message, flags | MSG_NOSIGNAL}};
    if (transfer->form == SYS_writev)
        return (struct wf_call){nr, {fd, (long)first, (long)message->msg_iovlen, -1}};
    return (struct wf_call){
        nr, {fd, (long)first->iov_base, (long)first->iov_len, flags | MSG_NOSIGNAL}};
}

static long move(struct wf_transfer *transfer, int fd, struct msghdr *message, bool blocking) {
    struct wf_attempt *attempt = &transfer->attempt;
    long flags = transfer->flags | MSG_NOSIGNAL | (blocking ? 0 : MSG_DONTWAIT);
    struct wf_call call = {attempt->direction == WF_INPUT ? SYS_recvmsg : SYS_sendmsg,
                           {fd, (long)message, flags}};
    if (blocking && (!wf_is_socket(attempt->kind) || wf_is_filtered(attempt->thread)))
        call = in_own_form(transfer, fd, message);
    else if (attempt->kind == WF_FD_PIPE)
        call = (struct wf_call){
            SYS_pwritev2,
            {fd, (long)message->msg_iov, (long)message->msg_iovlen, -1, 0, RWF_NOWAIT}};
    return blocking ? wf_forward_slow(attempt->thread, &call) : wf_syscall(&call);
}

/* With any of these options, every receive has control data to drop. */
bool wf_dropped_descriptors(int fd, int flags) {
    static const int options[] = {SO_PASSCRED, SO_PASSSEC, SO_PASSPIDFD};
    bool dropped = flags & MSG_CTRUNC;
    for (size_t i = 0; i < wf_count(options) && dropped; i++)
        dropped = !wf_socket_option(fd, SOL_SOCKET, options[i]);
    return dropped;
}

static void end_at_descriptors(struct wf_transfer *transfer) {
    int *flags = &((struct msghdr *)transfer->attempt.call->arg[1])->msg_flags;
    uint32_t given;
    transfer->whole = false;
    if (transfer->form == SYS_recvmsg && wf_user_load32(flags, &given))
        wf_user_store32(flags, given | MSG_CTRUNC);
}

/* A pipe gets all pieces in one call, since in packet mode each call starts a new packet. */
static WF_NOINLINE long move_pieces(struct wf_transfer *transfer, int fd, bool blocking) {
    struct iovec window[WINDOW], *all = NULL;
    if (transfer->attempt.kind == WF_FD_PIPE && transfer->count > WINDOW)
        all = wf_pages_map(IOV_MAX * sizeof *all);
    struct msghdr message = {.msg_iov = all ? all : window};
    message.msg_iovlen = copy_pieces(transfer, message.msg_iov, all ? IOV_MAX : WINDOW);
    long result = message.msg_iovlen ? move(transfer, fd, &message, blocking) : -EFAULT;
    if (all) wf_pages_unmap(all, IOV_MAX * sizeof *all);
    if (result > 0 && transfer->attempt.kind == WF_FD_UNIX_STREAM &&
        wf_dropped_descriptors(fd, message.msg_flags))
        end_at_descriptors(transfer);
    return result;
}

static int ask_number(int fd, unsigned long request) {
    int number = 0;
    wf_sys(ioctl, fd, request, &number);
    return number;
}

/* Whether the blocking call would return here: at urgent data, or where TCP has an error or the
 * end of the stream to report. */
static bool is_over(const struct wf_transfer *transfer, int fd) {
    const struct wf_attempt *attempt = &transfer->attempt;
    bool is_tcp = attempt->kind == WF_FD_TCP, input = attempt->direction == WF_INPUT;
    struct pollfd entry = {fd, POLLPRI, 0};
    if (!transfer->done || !(is_tcp || input) || wf_is_filtered(attempt->thread) ||
        wf_sys(poll, &entry, 1, 0) <= 0)
        return false;
    if (input && entry.revents & POLLPRI && ask_number(fd, SIOCATMARK)) return true;
    return is_tcp && entry.revents & POLLHUP && !(input && ask_number(fd, SIOCINQ));
}

static void keep_error(const struct wf_attempt *attempt, long result) {
    struct wf_descriptor *descriptor = attempt->descriptor;
    bool was_pending =
        -result >= ENETDOWN && -result <= EHOSTUNREACH && result != -ENOBUFS && result != -ENOTCONN;
    if (!was_pending || attempt->kind != WF_FD_TCP) return;
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (descriptor->file == attempt->file) wf_store(&descriptor->kept_error, (uint8_t)-result);
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
}

long wf_remainder_try(struct wf_transfer *transfer, int fd) {
    struct wf_attempt *attempt = &transfer->attempt;
    if (is_over(transfer, fd)) return 0;
    if (attempt->kind != WF_FD_TCP) return move_pieces(transfer, fd, false);
    wf_add(&attempt->descriptor->continuing, 1);
    long result = move_pieces(transfer, fd, false);
    keep_error(attempt, result);
    wf_add(&attempt->descriptor->continuing, -1);
    return result;
}

void wf_remainder_finish(struct wf_transfer *transfer, int fd) {
    const struct wf_file *file = transfer->attempt.file;
    while (!is_over(transfer, fd)) {
        long result = move_pieces(transfer, fd, true);
        keep_error(&transfer->attempt, result);
        if (result <= 0 || !wf_transfer_advance(transfer, (size_t)result) || !transfer->whole)
            return;
        if (file) fd = wf_load(&file->fd);
    }
}

int wf_take_kept_error(struct wf_g *g, struct wf_descriptor *descriptor) {
    for (unsigned rounds = 0; wf_load_acquire(&descriptor->continuing) && wf_pause_g(g, &rounds);)
        continue;
    return wf_load(&descriptor->kept_error) ? wf_swap(&descriptor->kept_error, 0) : 0;
}

long wf_call_getsockopt(struct wf_thread *thread, struct wf_call *call) {
    long result = wf_forward(thread, call);
    int fd = (int)call->arg[0];
    uint32_t size, error;
    if (!result && (int)call->arg[1] == SOL_SOCKET && (int)call->arg[2] == SO_ERROR &&
        wf_known_kind(thread, fd) == WF_FD_TCP && wf_user_load32((void *)call->arg[4], &size) &&
        size == sizeof error && wf_user_load32((void *)call->arg[3], &error) && !error)
        wf_user_store32((void *)call->arg[3],
                        (uint32_t)wf_take_kept_error(&thread->g, wf_descriptor(fd)));
    return result;
}
