/* Channels, as select, timers and contexts use them.
 *
 * A channel has no lock and no queue of its own. The wait table's bucket for its address guards
 * it, and its senders and receivers wait there in one ring. Whoever finds a partner waiting does
 * the copy for both, so a woken thread never touches the channel again.
 *
 * A thread queues only after finding no partner. So the live waiters in a ring all go the same
 * way, unless they all belong to one select that both sends and receives there. */
#ifndef WF_API_CHAN_H
#define WF_API_CHAN_H

#include "api/call.h"

struct weft_chan {
    /* No writes after set-up. */
    char *buffer;
    size_t element_size, capacity;
    bool receive_only; /* it belongs to a timer or a context */

    /* Guarded by the bucket's lock; `length` and `changes` are also read without it. */
    bool closed;
    uint32_t changes; /* counts all that may have made an operation ready */
    size_t head, length;
};

/* A select that is waiting. Its outcome leaves WF_WAITING once, by compare-and-swap: a partner
 * does that to claim it, and the select itself to give up. Its other waiters are then dead, and
 * whoever meets one drops it. The waiter is in no ring; a native thread sleeps on it. */
struct wf_selection {
    struct wf_waiter sleeper;
};

static inline bool wf_selection_decide(struct wf_selection *selection) {
    uint32_t waiting = WF_WAITING;
    return wf_solo_cas(&selection->sleeper.outcome, &waiting, WF_SIGNALLED);
}

/* Guarded by the bucket's lock while it is queued. WF_GRANTED says that `result` is set. */
struct wf_chan_waiter {
    struct wf_waiter waiter;
    struct wf_selection *selection; /* NULL for a plain send or receive */
    void *element;
    bool sends;
    int result;
};

/* These three need the bucket's lock. Gs that the caller must ready are added to `claimed`. */

/* Sends or receives if it can, and else returns EAGAIN. */
int wf_chan_try_locked(weft_chan *chan, bool sends, void *element, struct wf_list *claimed);

/* Whether that would succeed, for a select that may itself be waiting there. */
bool wf_chan_ready_locked(weft_chan *chan, bool sends, const struct wf_selection *own,
                          struct wf_list *claimed);

void wf_chan_enqueue_locked(weft_chan *chan, struct wf_chan_waiter *waiter);

/* Why the program may not do this, or 0. */
static inline int wf_chan_misuse(const weft_chan *chan, bool sends, const void *element) {
    return sends && (chan->receive_only || (!element && chan->element_size)) ? EINVAL : 0;
}

/* For a channel's owner, who may also send on and close a receive-only one. */
int wf_chan_try(weft_chan *chan, bool sends, void *element);
int wf_chan_close(weft_chan *chan);

#endif
