#include "shim/io/descriptor.h"

#include "runtime/mem/pages.h"
#include "runtime/mem/pool.h"
#include "runtime/poll/own_fd.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

#define LEAF_SIZE 1024U
#define ROOT_SIZE 16384U

static WF_STATE struct {
    void *root;       /* atomic: leaves of descriptors */
    uint32_t leaves;  /* atomic: none lies beyond this */
    uint32_t epoch;   /* atomic: counts the times that files may have reached another process */
    bool any_private; /* atomic: some descriptor was made in this epoch */
    bool any_hidden;  /* atomic */
    struct wf_lock hidden_lock WF_OWN_LINE; /* guards the moving and closing of hidden numbers */
    uint32_t file_count;                    /* atomic */
    struct wf_pool files;
} table;

static struct wf_descriptor *find(int fd) {
    void **root = wf_load_acquire(&table.root);
    if (!root || (unsigned)fd >= ROOT_SIZE * LEAF_SIZE) return NULL;
    struct wf_descriptor *leaf = wf_load_acquire(&root[(unsigned)fd / LEAF_SIZE]);
    return leaf ? &leaf[(unsigned)fd % LEAF_SIZE] : NULL;
}

struct wf_descriptor *wf_descriptor(int fd) {
    struct wf_descriptor *descriptor = find(fd);
    if (wf_likely(descriptor) || (unsigned)fd >= ROOT_SIZE * LEAF_SIZE) return descriptor;
    void **root = wf_pages_ensure(&table.root, ROOT_SIZE * sizeof(void *));
    uint32_t leaf = (unsigned)fd / LEAF_SIZE;
    for (uint32_t known = wf_load(&table.leaves);
         known <= leaf && !wf_cas(&table.leaves, &known, leaf + 1);)
        continue;
    if (root) wf_pages_ensure(&root[leaf], LEAF_SIZE * sizeof *descriptor);
    return find(fd);
}

enum wf_kind wf_known_kind(int fd) {
    const struct wf_descriptor *descriptor = find(fd);
    return descriptor ? wf_load(&descriptor->kind) : WF_FD_UNKNOWN;
}

int wf_descriptor_next_known(unsigned from, unsigned last) {
    for (unsigned fd = from; fd <= last && fd < wf_load(&table.leaves) * LEAF_SIZE; fd++) {
        const struct wf_descriptor *descriptor = find((int)fd);
        if (!descriptor)
            fd |= LEAF_SIZE - 1;
        else if (wf_load(&descriptor->kind) || wf_load(&descriptor->epoch))
            return (int)fd;
    }
    return -1;
}

static enum wf_kind ask_kernel(struct wf_descriptor *descriptor, int fd) {
    struct stat file;
    if (wf_sys(fstat, fd, &file)) return WF_FD_UNKNOWN;
    int type = 0;
    struct termios settings;
    switch (file.st_mode & S_IFMT) {
    case 0: return WF_FD_EVENTS;
    case S_IFIFO: descriptor->inode = (uint32_t)file.st_ino; return WF_FD_PIPE;
    case S_IFCHR: return wf_sys(ioctl, fd, TCGETS, &settings) ? WF_FD_DIRECT : WF_FD_TERMINAL;
    case S_IFSOCK:
        wf_sys(getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
        return type == SOCK_STREAM ? WF_FD_STREAM : WF_FD_MESSAGES;
    default: return WF_FD_DIRECT;
    }
}

enum wf_kind wf_descriptor_classify(struct wf_descriptor *descriptor, int fd) {
    if (wf_own_which(fd) != WF_OWN_COUNT) return WF_FD_HIDDEN;
    enum wf_kind kind = ask_kernel(descriptor, fd);
    wf_store(&descriptor->kind, kind);
    return kind == WF_FD_UNKNOWN ? WF_FD_DIRECT : kind;
}

static void reset(struct wf_descriptor *descriptor) {
    wf_store(&descriptor->kind, WF_FD_UNKNOWN);
    wf_store(&descriptor->epoch, 0);
    descriptor->unpollable = descriptor->nonblocking = descriptor->occupied =
        descriptor->accepting = descriptor->listens = false;
    descriptor->mode_known[WF_INPUT] = descriptor->mode_known[WF_OUTPUT] = false;
}

static bool is_private(const struct wf_descriptor *descriptor) {
    return wf_load(&descriptor->epoch) == wf_load(&table.epoch) + 1;
}

void wf_descriptor_created(int fd, enum wf_kind kind) {
    struct wf_descriptor *descriptor = wf_descriptor(fd);
    if (!descriptor) return;
    wf_descriptor_closed(fd); /* in case the number's last file was closed behind the gate's back */
    if (!wf_load(&table.any_private)) wf_store_fenced(&table.any_private, true);
    wf_store(&descriptor->epoch, wf_load(&table.epoch) + 1);
    wf_store(&descriptor->kind, kind);
}

void wf_descriptors_shared(void) {
    if (wf_load(&table.any_private) && wf_swap(&table.any_private, false)) wf_add(&table.epoch, 1);
}

/* Another process can change O_NONBLOCK or a timeout at any time, so the answer is remembered only
 * for a file that none has had. */
bool wf_descriptor_blocks(struct wf_descriptor *descriptor, int fd, enum wf_direction direction,
                          int64_t *timeout) {
    if (wf_load_acquire(&descriptor->mode_known[direction]) && is_private(descriptor)) {
        *timeout = descriptor->timeout[direction];
        return true;
    }
    long flags = wf_sys(fcntl, fd, F_GETFL);
    if (flags >= 0 && flags & O_NONBLOCK) {
        wf_store(&descriptor->nonblocking, true);
        return false;
    }
    struct timeval limit = {0};
    if (wf_load(&descriptor->kind) <= WF_FD_MESSAGES)
        wf_sys(getsockopt, fd, SOL_SOCKET, direction == WF_INPUT ? SO_RCVTIMEO : SO_SNDTIMEO,
               &limit, &(socklen_t){sizeof limit});
    *timeout = limit.tv_sec || limit.tv_usec
                   ? wf_nanoseconds(&(struct timespec){limit.tv_sec, limit.tv_usec * WF_US})
                   : WF_NEVER;
    descriptor->timeout[direction] = *timeout;
    wf_store_release(&descriptor->mode_known[direction], true);
    return true;
}

struct wf_file *wf_file_join(struct wf_m *self, struct wf_descriptor *descriptor, int fd) {
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    struct wf_file *file = descriptor->file;
    if (wf_unlikely(!file) && (file = wf_pool_alloc(&table.files, self->shard, sizeof *file))) {
        file->pollee.registered = 0;
        file->hidden = false;
        file->fd = fd;
        file->users = 1;
        wf_add(&table.file_count, 1);
        wf_store_release(&descriptor->file, file);
    }
    if (file) wf_add(&file->users, 1);
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    return file;
}

static void close_hidden_locked(int fd) {
    struct wf_descriptor *descriptor = find(fd);
    wf_store(&descriptor->file, NULL);
    reset(descriptor);
    wf_sys(close, fd);
}

void wf_file_leave(struct wf_m *self, struct wf_file *file) {
    if (wf_likely(wf_add(&file->users, -1) > 1)) return;
    if (file->hidden) {
        wf_lock(&table.hidden_lock, WF_RANK_HIDDEN_FILES);
        close_hidden_locked(file->fd);
        wf_unlock(&table.hidden_lock, WF_RANK_HIDDEN_FILES);
    }
    wf_add(&table.file_count, -1);
    wf_pool_put(&table.files, self ? self->shard : 0, &file->link);
}

void wf_file_mute(struct wf_file *file) {
    wf_lock(&file->lock, WF_RANK_DESCRIPTOR);
    wf_pollee_forget(&file->pollee, wf_file_pin(file), true);
    wf_file_unpin(file);
    wf_unlock(&file->lock, WF_RANK_DESCRIPTOR);
}

unsigned wf_files_waited_for(void) {
    return wf_load(&table.file_count);
}

bool wf_descriptor_occupy(struct wf_descriptor *descriptor, int fd) {
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR); /* nobody joins, and so nobody registers */
    struct wf_file *file = descriptor->file;
    bool alone = file && wf_load(&file->users) == 1 && !wf_load(&descriptor->occupied);
    if (alone) {
        wf_pollee_forget(&file->pollee, fd, true);
        wf_store(&descriptor->occupied, true);
    }
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    return alone;
}

long wf_file_register(struct wf_file *file, enum wf_direction direction) {
    if (wf_likely(wf_load(&file->pollee.registered) >> direction & 1)) return 0;
    wf_lock(&file->lock, WF_RANK_DESCRIPTOR);
    long error = wf_pollee_register(&file->pollee, wf_file_pin(file), direction);
    wf_file_unpin(file);
    wf_unlock(&file->lock, WF_RANK_DESCRIPTOR);
    return error;
}

/* The poller goes on reporting the file, since it knows it by the number that it had. Where no
 * copy can be made, the waiters' next call fails with EBADF. */
static long hide_locked(struct wf_file *file) {
    long copy = wf_own_duplicate(file->fd);
    struct wf_descriptor *descriptor = copy < 0 ? NULL : wf_descriptor((int)copy);
    if (!descriptor && copy >= 0) wf_sys(close, copy), copy = -ENOMEM;
    if (!descriptor && file->hidden) return copy;
    if (descriptor) {
        wf_store(&descriptor->file, file);
        wf_store(&descriptor->kind, WF_FD_HIDDEN);
        wf_store(&table.any_hidden, true);
    }
    file->hidden = descriptor;
    wf_store_fenced(&file->fd, descriptor ? (int)copy : -1);
    for (unsigned round = 0; wf_load(&file->pins);) wf_backoff(&round);
    return 0;
}

void wf_descriptor_closing(int fd) {
    struct wf_descriptor *descriptor = find(fd);
    if (!descriptor) return;
    bool shared = !is_private(descriptor);
    reset(descriptor);
    if (!wf_load(&descriptor->file)) return;
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    struct wf_file *file = wf_swap(&descriptor->file, NULL);
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (!file) return;
    if (wf_load(&file->users) > 1) {
        wf_lock(&table.hidden_lock, WF_RANK_HIDDEN_FILES);
        hide_locked(file);
        wf_unlock(&table.hidden_lock, WF_RANK_HIDDEN_FILES);
    } else {
        wf_pollee_forget(&file->pollee, fd, shared);
    }
    wf_file_leave(wf_m_of(wf_current()), file);
}

/* A thread that raced with the close may have left notes on the old file, and another may already
 * have a new one at this number. So forget only what can be learnt again. */
void wf_descriptor_closed(int fd) {
    struct wf_descriptor *descriptor = find(fd);
    if (!descriptor || wf_load(&descriptor->kind) >= WF_FD_HIDDEN) return;
    reset(descriptor);
    struct wf_file *file = wf_load(&descriptor->file);
    if (file) wf_store(&file->pollee.registered, 0);
}

bool wf_is_hidden(int fd) {
    return wf_own_which(fd) != WF_OWN_COUNT || wf_known_kind(fd) == WF_FD_HIDDEN;
}

long wf_hidden_move(int fd) {
    long error = 0;
    wf_lock(&table.hidden_lock, WF_RANK_HIDDEN_FILES);
    if (wf_own_which(fd) != WF_OWN_COUNT)
        error = wf_own_move(wf_own_which(fd), wf_netpoll_break);
    else if (wf_known_kind(fd) == WF_FD_HIDDEN && !(error = hide_locked(find(fd)->file)))
        close_hidden_locked(fd);
    wf_unlock(&table.hidden_lock, WF_RANK_HIDDEN_FILES);
    return error;
}

void wf_hidden_close_all(void) {
    for (int fd = -1;
         table.any_hidden && (fd = wf_descriptor_next_known((unsigned)fd + 1, ~0U)) >= 0;)
        if (wf_known_kind(fd) == WF_FD_HIDDEN) wf_sys(close, fd);
}
