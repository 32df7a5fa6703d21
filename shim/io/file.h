/* An open file that Gs wait for.
 *
 * A blocked call natively holds its file, whatever becomes of the number. So a waiter is a user of
 * a wf_file, and asks it for the number before each try. If the program closes that, closing.c
 * moves the file to a hidden number, which the last user closes. Where the poller cannot serve
 * the file any longer, its waiters are evicted: they go on with their calls in the kernel. */
#ifndef WF_IO_FILE_H
#define WF_IO_FILE_H

#include "runtime/poll/netpoll.h"
#include "shim/io/descriptor.h"

/* Any field may be read atomically at any time. */
struct wf_file {
    struct wf_link link;
    struct wf_pollee pollee;
    struct wf_lock lock; /* guards the registration, fd and evicted */
    int fd;              /* -1 once it has no number */
    uint32_t users;      /* the waiters, and the descriptor while it is the program's */
    uint32_t pins;       /* users that are about to pass `fd` to a call that does not block */
    uint32_t blocked;    /* users that have passed it to one that may */
    int64_t blocked_at;  /* the stamp at which the latest of them did */
    struct {
        uint32_t known; /* 1 more than the descriptor's mode_changes when this was read */
        int64_t timeout;
    } mode[2]; /* by direction; written under the descriptor's lock */
    bool hidden, evicted;
    bool counted;   /* in wf_files_waited_for */
    bool accepting; /* a G is between seeing a connection and accepting it */
} WF_OWN_LINE;

/* Becomes a user of the file at `fd`. NULL if the number is no longer of that generation and kind,
 * or there is no memory. */
struct wf_file *wf_file_join(struct wf_m *self, struct wf_descriptor *descriptor, int fd,
                             uint32_t generation, enum wf_kind kind);

/* Becomes a user of a descriptor's file, unless its last one has left. */
bool wf_file_hold_locked(struct wf_file *file);

/* May park, since the last user of a hidden file closes it. */
void wf_file_leave(struct wf_g *g, struct wf_file *file);

/* Whether it has waiters besides the caller, who has joined it so many times. */
static inline bool wf_file_has_others(const struct wf_file *file, unsigned own) {
    return wf_load(&file->users) > own + !wf_load(&file->hidden);
}

/* Its number, which stays right until wf_file_unpin. Do not park or block in between. */
static inline int wf_file_pin(struct wf_file *file) {
    wf_add(&file->pins, 1); /* a closer sees the pin, or we see the new number */
    return wf_load(&file->fd);
}

static inline void wf_file_unpin(struct wf_file *file) {
    wf_add(&file->pins, -1);
}

/* Its number, for a call that follows at once and may block. End with wf_file_unblock. */
int wf_file_block(struct wf_file *file);
void wf_file_unblock(struct wf_file *file);

bool wf_file_register_slow(struct wf_file *file, enum wf_direction direction);

/* Has the poller report it. False if the caller must wait in the kernel instead. Read the count of
 * events first: an eviction that this misses then moves that on. */
static inline bool wf_file_register(struct wf_file *file, enum wf_direction direction) {
    return wf_likely(wf_load(&file->pollee.registered) >> direction & 1) ||
           wf_file_register_slow(file, direction);
}

/* Takes it out of the poller until it is next registered, unless it has other waiters. */
bool wf_file_mute(struct wf_file *file, unsigned own);

/* The same for a G that is not a user. */
void wf_descriptor_mute(struct wf_g *g, struct wf_descriptor *descriptor, int fd);

/* Takes it out of the poller for good. Does not park. */
void wf_file_evict(struct wf_thread *thread, struct wf_file *file);

/* Its number has been closed without notice. `held` says that the descriptor was a user. */
void wf_file_lost(struct wf_thread *thread, struct wf_file *file, bool held);

/* If it is an epoll set, keeps it out of the poller from now on. Returns whether it may have been
 * in there. */
bool wf_set_unnest(struct wf_thread *thread, struct wf_descriptor *descriptor);
bool wf_sets_unnest_all(struct wf_thread *thread);

/* The open files that some G has parked on. */
unsigned wf_files_waited_for(void);

#endif
