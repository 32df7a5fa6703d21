/* Carriers: glibc threads that outlive their G, to carry another.
 *
 * glibc needs as long to build a thread and take it down as Go needs for a whole goroutine. So a G
 * from weft.h may end without its thread: the G goes, with its tid and all else that the kernel
 * would keep, and the thread is put on a shelf. A new G on a shelved thread starts at the anchor,
 * the place where that thread called its first G's function.
 *
 * Each G has its carrier from the moment it is made, so starting it cannot fail. But if it starts
 * just as another ends, it takes that one's instead, which is in the cache and needs no switch.
 *
 * api/spawn.c decides which threads may be kept, and for how long. */
#ifndef WF_THREAD_CARRIER_H
#define WF_THREAD_CARRIER_H

#include "shim/core/thread.h"

struct wf_task {
    void (*run)(void *); /* NULL tells the thread to end */
    void *argument;
};

/* Owned by its G, or by the shelf. */
struct wf_carrier {
    struct wf_link link;
    struct wf_task task;
    void (*carry)(void *carrier); /* what is called at the anchor */
    uintptr_t anchor, tls;
    void *robust_list;
    uint32_t *tid_word;
    struct wf_stack *stack;
    const void *fresh; /* the API's note of how the thread began */
    bool idle;         /* it was on the shelf at the last sweep too */
};

/* All of these are called inside a critical section of `thread`, the calling G. */

/* A record for a thread that is about to be made, or NULL. */
struct wf_carrier *wf_carrier_new(struct wf_thread *thread, struct wf_task task);
void wf_carrier_free(struct wf_thread *thread, struct wf_carrier *carrier);

/* Makes the calling G's thread that carrier. The caller sets `carry` and `anchor`. */
void wf_carrier_claim(struct wf_thread *thread, struct wf_carrier *carrier);

/* Starts a G on a shelved thread. False if there is none. */
bool wf_carrier_spawn(struct wf_thread *thread, struct wf_task task);

/* The first thing that such a G does. */
void wf_carrier_board(struct wf_thread *thread);

/* Ends the calling G and keeps its thread. Returns `thread` itself, unchanged, if that cannot be
 * done; or the G that the caller has become, whose task is in the carrier; or not at all. */
struct wf_thread *wf_carrier_pass_on(struct wf_thread *thread, struct wf_carrier *carrier);

/* Threads are kept while the shelf is open, and only until the loader next maps something: `loads`
 * is the value of wf_process.loads that the caller has checked things against. */
void wf_carriers_open(uint32_t loads);
bool wf_carriers_are_open(void);

/* Ends the shelved threads that were there at the last call too. Returns whether any are left. */
bool wf_carriers_sweep(struct wf_thread *thread);

/* Closes the shelf and ends all that are on it. False if some are left, for lack of memory. */
bool wf_carriers_close(struct wf_thread *thread);

#endif
