/* weft's notes on each number in the descriptor table that the Ms share.
 *
 * The kernel changes a number at some unknown moment inside close, and may give it to its next
 * owner long before close returns. So a number that is being closed has no notes and takes none,
 * and calls on it go to the kernel. That ends with the call, or as soon as the number is seen to
 * have a new file. Both ends bump `generation`: whoever finds it unchanged knows that the number
 * has named one file all along. */
#ifndef WF_IO_DESCRIPTOR_H
#define WF_IO_DESCRIPTOR_H

#include "shim/core/thread.h"
#include "shim/io/kind.h"

/* Any field may be read atomically at any time. The first group changes only under the lock. */
struct wf_descriptor {
    struct wf_lock lock;
    uint32_t generation;
    uint32_t births;  /* counts the new files that it has been seen to get */
    uint32_t closers; /* the calls that are closing it, of those since the last birth */
    bool moving;      /* a closer is still using the number on weft's behalf */
    uint8_t kind;
    uint8_t kept_error; /* see remainder.c */
    struct wf_file *file;

    bool unpollable; /* it has refused a try without blocking */
    bool listens;
    bool has_run_mask;
    uint32_t nonblocking;  /* see options.h */
    uint32_t mode_changes; /* counts the changes to its flags and timeouts */
    uint32_t epoch;        /* see wf_is_private */
    uint32_t inode;        /* the low bits, or 0 if nobody has asked */
    uint32_t continuing;   /* see remainder.c */
    union {
        int tid;           /* for files in /proc */
        uint64_t run_mask; /* see kvm.h */
    };
} WF_OWN_LINE;

/* False after unshare(CLONE_FILES). The notes then say nothing about the thread's numbers. */
static inline bool wf_shares_table(const struct wf_thread *thread) {
    return wf_likely(!(wf_load(&thread->g.heritage) & 1U << WF_BOUND_NAMESPACE)) ||
           !thread->g.m->own.table;
}

/* NULL for an impossible number, or if there is no memory. */
struct wf_descriptor *wf_descriptor(int fd);

/* Maps no memory, and so may be NULL for any number that has never had notes. */
struct wf_descriptor *wf_descriptor_find(int fd);

static inline struct wf_descriptor *wf_descriptor_for(const struct wf_thread *thread, int fd) {
    return wf_shares_table(thread) ? wf_descriptor(fd) : NULL;
}

/* The lowest number in [from, last] of which anything is known, or -1. */
int wf_descriptor_next_known(unsigned from, unsigned last);

#define WF_EACH_KNOWN(fd, from, last)                                                              \
    for (int fd = wf_descriptor_next_known(from, last); fd >= 0;                                   \
         fd = wf_descriptor_next_known((unsigned)fd + 1, last))

enum wf_kind wf_descriptor_classify(const struct wf_thread *thread,
                                    struct wf_descriptor *descriptor, int fd);

/* `descriptor` is what wf_descriptor_for gave. */
static inline enum wf_kind wf_kind_of(const struct wf_thread *thread,
                                      struct wf_descriptor *descriptor, int fd) {
    enum wf_kind kind = descriptor ? wf_load(&descriptor->kind) : WF_FD_UNKNOWN;
    return wf_likely(kind != WF_FD_UNKNOWN) ? kind : wf_descriptor_classify(thread, descriptor, fd);
}

/* The kind, if it is known already. */
enum wf_kind wf_known_kind(const struct wf_thread *thread, int fd);

/* Changes the kind, if it is still `from`. */
bool wf_descriptor_demote(struct wf_descriptor *descriptor, enum wf_kind from, enum wf_kind to);

/* Brackets the closing of numbers that have no notes to mark: meanwhile none gets any. */
void wf_table_unsettle(void);
void wf_table_settle(void);

/* Drops the notes. Returns the number's wf_file, if it had one. */
struct wf_file *wf_descriptor_clear_locked(struct wf_descriptor *descriptor);

/* Gives a cleared descriptor what holds for any copy of `original`. */
void wf_descriptor_inherit_locked(struct wf_descriptor *copy, const struct wf_descriptor *original);

/* The thread has just got `result` from a call that makes a file, which nobody else has. Returns
 * the number's fresh notes, if it has any. */
struct wf_descriptor *wf_descriptor_created(struct wf_thread *thread, long result,
                                            enum wf_kind kind);

/* Whether its file has no other number, here or in another process. */
bool wf_is_private(const struct wf_descriptor *descriptor);

/* Its file may from now on be reached by another number. */
void wf_descriptor_shared(struct wf_thread *thread, struct wf_descriptor *descriptor);

/* The same for every file that is open. */
void wf_table_shared(struct wf_thread *thread);

/* Whether the number is one of weft's, which the program must take for closed. */
bool wf_is_hidden(const struct wf_thread *thread, int fd);

/* In a fork child. */
void wf_hidden_close_all(void);

#endif
