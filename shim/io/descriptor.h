/* What weft knows about each of the program's descriptors.
 *
 * A waiter holds a wf_file, not a number. If the number is closed under it, the file lives on at a
 * hidden number until the last waiter has left, as it natively would inside the blocked call. */
#ifndef WF_IO_DESCRIPTOR_H
#define WF_IO_DESCRIPTOR_H

#include "runtime/sched/netpoll.h"
#include "shim/core/thread.h"

enum wf_kind {
    WF_FD_UNKNOWN,
    WF_FD_STREAM,   /* a stream socket */
    WF_FD_MESSAGES, /* another socket */
    WF_FD_PIPE,
    WF_FD_EVENTS, /* eventfd, timerfd, signalfd, epoll and their kin */
    WF_FD_DIRECT, /* from here on, nothing is left to the poller */
    WF_FD_TERMINAL,
    WF_FD_HIDDEN,        /* not the program's */
    WF_FD_LIST_OF_FDS,   /* /proc/self/fd */
    WF_FD_LIST_OF_TASKS, /* /proc/self/task */
    WF_FD_THREAD_FOLDER, /* a folder in that, and three of its files */
    WF_FD_THREAD_NAME,
    WF_FD_THREAD_STAT,
    WF_FD_THREAD_STATUS,
};

struct wf_file {
    struct wf_link link;
    struct wf_pollee pollee; /* registration is guarded by lock */
    struct wf_lock lock;
    int fd;         /* atomic */
    uint32_t users; /* atomic: the waiters, and the descriptor while it is open */
    uint32_t pins;  /* atomic: waiters that are using `fd` right now */
    bool hidden;
} WF_OWN_LINE;

/* Every field is atomic; `file` changes only under the lock. */
struct wf_descriptor {
    struct wf_lock lock;
    uint8_t kind;
    bool unpollable;  /* it has refused a try without blocking */
    bool nonblocking; /* as last seen; a wrong guess only makes a call block its M */
    bool occupied;    /* see wf_descriptor_occupy */
    bool accepting;   /* a G is between seeing a connection and accepting it */
    bool listens;
    bool mode_known[2]; /* it blocks, with timeout[direction], unless someone else changed that */
    int tid;            /* for files in /proc */
    uint32_t inode;     /* of a pipe: the low bits */
    uint32_t epoch;     /* see wf_descriptor_blocks */
    int64_t timeout[2];
    struct wf_file *file;
} WF_OWN_LINE;

/* NULL for an impossible number, or if there is no memory. */
struct wf_descriptor *wf_descriptor(int fd);

enum wf_kind wf_descriptor_classify(struct wf_descriptor *descriptor, int fd);

static inline enum wf_kind wf_kind_of(struct wf_descriptor *descriptor, int fd) {
    enum wf_kind kind = descriptor ? wf_load(&descriptor->kind) : WF_FD_DIRECT;
    return wf_likely(kind != WF_FD_UNKNOWN) ? kind : wf_descriptor_classify(descriptor, fd);
}

/* The kind, if it is known already. Makes no system call and maps no memory. */
enum wf_kind wf_known_kind(int fd);

/* This process has just made the file at `fd`, and nobody else has it. */
void wf_descriptor_created(int fd, enum wf_kind kind);

/* Other processes may from now on have any of the files that are open. */
void wf_descriptors_shared(void);

/* Whether a call on it blocks, and for how long. */
bool wf_descriptor_blocks(struct wf_descriptor *descriptor, int fd, enum wf_direction direction,
                          int64_t *timeout);

/* Before and after the kernel closes or replaces `fd`. */
void wf_descriptor_closing(int fd);
void wf_descriptor_closed(int fd);

/* The lowest number in [from, last] of which anything is known, or -1. */
int wf_descriptor_next_known(unsigned from, unsigned last);

/* Becomes a user of the descriptor's file; NULL if there is no memory. */
struct wf_file *wf_file_join(struct wf_m *self, struct wf_descriptor *descriptor, int fd);
void wf_file_leave(struct wf_m *self, struct wf_file *file);

/* Takes it out of the poller until it is registered again, which the caller must see to. */
void wf_file_mute(struct wf_file *file);

/* The open files that some G has parked on. */
unsigned wf_files_waited_for(void);

/* Takes the descriptor out of the poller, for a G that will block on it in the kernel. False if
 * another waits for it. Otherwise clear `occupied` afterwards. */
bool wf_descriptor_occupy(struct wf_descriptor *descriptor, int fd);

/* Has the poller report it. Returns 0 or -errno. */
long wf_file_register(struct wf_file *file, enum wf_direction direction);

/* Its number, which stays right until wf_file_unpin. Do not block in between. */
static inline int wf_file_pin(struct wf_file *file) {
    wf_add(&file->pins, 1); /* a closer sees the pin, or we see the new number */
    return wf_load(&file->fd);
}

static inline void wf_file_unpin(struct wf_file *file) {
    wf_add(&file->pins, -1);
}

/* Whether the number is one of weft's, which the program must take for closed. */
bool wf_is_hidden(int fd);

/* Frees such a number for the program. Returns 0 or -errno. */
long wf_hidden_move(int fd);

/* In a fork child. */
void wf_hidden_close_all(void);

#endif
