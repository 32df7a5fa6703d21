/* The poller: Gs that wait for descriptors.
 *
 * A descriptor is registered once, edge-triggered. Each event bumps a counter, and a G waits for
 * that counter to move on from the value that it read before its call said EAGAIN. An event wakes
 * every G that only watches, but just one that will read or write; that one passes the wake-up on
 * with wf_pollee_pass, since there may be more than it took. */
#ifndef WF_POLL_NETPOLL_H
#define WF_POLL_NETPOLL_H

#include "runtime/wait/table.h"

enum wf_direction { WF_INPUT, WF_OUTPUT };

/* The memory of a pollee is never unmapped, since events for it may come late. */
struct wf_pollee {
    uint32_t events[2]; /* by direction; written under their buckets' locks */
    uint8_t registered; /* a bit for each direction; guarded by the owner's lock */
    bool hung_up;       /* atomic: a hint that its input has been shut down */
};

/* Has the poller report these directions too, a bit for each. Returns 0 or -errno. */
long wf_pollee_register(struct wf_pollee *pollee, int fd, unsigned directions);

/* Takes fd out of the poller, once the caller has cleared its pollee's `registered`. */
void wf_pollee_remove(int fd);

static inline uint32_t wf_pollee_events(const struct wf_pollee *pollee,
                                        enum wf_direction direction) {
    return wf_load_acquire(&pollee->events[direction]);
}

/* Queues a waiter that pokes g at the next event. End it with wf_wait_withdraw. */
void wf_pollee_watch(struct wf_g *g, struct wf_pollee *pollee, enum wf_direction direction,
                     struct wf_waiter *waiter);

/* The bits of a waiter that will read or write, and of one that only watches. */
enum { WF_TAKER = 1, WF_WATCHER = 2 };

/* Counts an event, and claims so many takers and perhaps all watchers. */
void wf_pollee_announce(uint32_t *events, int takers, bool watchers, struct wf_list *claimed);

/* Asks the kernel for events, into m->events, and returns how many. This needs no P. */
long wf_netpoll_fetch(struct wf_m *m, bool block);

/* Claims the Gs that wait for those. The caller is at work, as base/solo.h puts it. */
void wf_netpoll_announce(struct wf_m *m, long count, struct wf_list *claimed);

static inline void wf_netpoll(struct wf_m *m, struct wf_list *claimed) {
    wf_netpoll_announce(m, wf_netpoll_fetch(m, false), claimed);
}

/* Ends the waits of the Ms that block on weft's own descriptors. */
void wf_netpoll_break(void);

#endif
