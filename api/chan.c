#include "api/chan.h"

#include "runtime/policy/ready.h"

#include <linux/futex.h>
#include <stdlib.h>

/* Time for another thread to fill or drain a typical buffer. */
#define GIVE_WAY_NS WF_US
/* What a transfer through a buffer costs when the other end is on another CPU. */
#define REMOTE_TRANSFER_NS 60

weft_chan *weft_chan_make(size_t element_size, size_t capacity) {
    size_t size;
    if (__builtin_mul_overflow(element_size, capacity, &size) ||
        size > PTRDIFF_MAX - sizeof(weft_chan))
        return wf_api_fail(EINVAL);
    weft_chan *chan = malloc(sizeof *chan + size);
    if (!chan) return NULL;
    *chan = (weft_chan){
        .buffer = (char *)(chan + 1), .element_size = element_size, .capacity = capacity};
    return chan;
}

void weft_chan_free(weft_chan *chan) {
    if (chan && !chan->receive_only) free(chan);
}

/* As in Go, a timer's channel does not show its buffer. */
size_t weft_chan_len(const weft_chan *chan) {
    return chan && !chan->receive_only ? wf_load(&chan->length) : 0;
}

size_t weft_chan_cap(const weft_chan *chan) {
    return chan && !chan->receive_only ? chan->capacity : 0;
}

/* The library's memcpy uses no vector register, and is slow to start: small elements go by words.
 */
static inline void copy(const weft_chan *chan, char *to, const char *from) {
    enum { WORD = 8, HALF = 4, SMALL = 64 };
    size_t size = chan->element_size;
    if (!to || !size) return;
    if (wf_likely(size == WORD)) {
        __builtin_memcpy(to, from, WORD);
    } else if (size > SMALL) {
        __builtin_memcpy(to, from, size);
    } else if (size > WORD) {
        for (size_t at = 0; at + WORD < size; at += WORD) {
            __builtin_memcpy(to + at, from + at, WORD);
            wf_compiler_fence(); /* or the loop becomes a call of memcpy */
        }
        __builtin_memcpy(to + size - WORD, from + size - WORD, WORD);
    } else if (size >= HALF) {
        __builtin_memcpy(to, from, HALF);
        __builtin_memcpy(to + size - HALF, from + size - HALF, HALF);
    } else {
        to[0] = from[0], to[size / 2] = from[size / 2], to[size - 1] = from[size - 1];
    }
}

static int find_closed(const weft_chan *chan, bool sends, void *element) {
    if (!sends && element && chan->element_size) __builtin_memset(element, 0, chan->element_size);
    return EPIPE;
}

static inline void note_change(weft_chan *chan) {
    wf_store(&chan->changes, chan->changes + 1);
}

static inline void put(weft_chan *chan, const void *element) {
    size_t room = chan->capacity - chan->head;
    size_t tail = chan->length < room ? chan->head + chan->length : chan->length - room;
    copy(chan, chan->buffer + tail * chan->element_size, element);
    wf_store(&chan->length, chan->length + 1);
    note_change(chan);
}

static inline void take(weft_chan *chan, void *element) {
    copy(chan, element, chan->buffer + chan->head * chan->element_size);
    if (++chan->head == chan->capacity) chan->head = 0;
    wf_store(&chan->length, chan->length - 1);
    note_change(chan);
}

static inline struct wf_chan_waiter *first_waiter(const weft_chan *chan) {
    uintptr_t key = (uintptr_t)chan;
    return (struct wf_chan_waiter *)wf_first_waiter_locked(wf_bucket_of(key), key);
}

static inline void dismiss(struct wf_chan_waiter *waiter, uint32_t outcome,
                           struct wf_list *claimed) {
    struct wf_g *g = wf_wake_waiter_locked(&waiter->waiter, outcome);
    if (g) wf_list_push(claimed, &g->link);
}

/* Ends the wait of one that the caller has claimed. */
static inline void complete(struct wf_chan_waiter *waiter, int result, struct wf_list *claimed) {
    struct wf_selection *native = waiter->waiter.g ? NULL : waiter->selection;
    waiter->result = result;
    dismiss(waiter, WF_GRANTED, claimed);
    if (wf_unlikely(native)) wf_sys(futex, &native->sleeper.outcome, FUTEX_WAKE_PRIVATE, 1);
}

static inline bool claim(const struct wf_chan_waiter *waiter) {
    return !waiter->selection || wf_selection_decide(waiter->selection);
}

static WF_NOINLINE struct wf_chan_waiter *partner_among_selects(const weft_chan *chan, bool sends,
                                                                const struct wf_selection *own,
                                                                struct wf_list *claimed) {
    struct wf_chan_waiter *first = first_waiter(chan), *waiter = first;
    while (waiter) {
        const struct wf_selection *selection = waiter->selection;
        if (selection && wf_load(&selection->sleeper.outcome)) {
            dismiss(waiter, WF_SIGNALLED, claimed);
            waiter = first = first_waiter(chan);
            continue;
        }
        if (waiter->sends != sends && !(own && selection == own)) return waiter;
        /* A second thread could queue behind the first only because both go the same way. */
        if (!selection || selection != first->selection) return NULL;
        waiter = (struct wf_chan_waiter *)waiter->waiter.next;
        if (waiter == first) return NULL;
    }
    return NULL;
}

/* The first live waiter that goes the other way and is not the caller's own. */
static inline struct wf_chan_waiter *find_partner(const weft_chan *chan, bool sends,
                                                  const struct wf_selection *own,
                                                  struct wf_list *claimed) {
    struct wf_chan_waiter *first = first_waiter(chan);
    if (!first) return NULL;
    if (first->selection) return partner_among_selects(chan, sends, own, claimed);
    return first->sends != sends ? first : NULL;
}

static inline bool buffer_allows(const weft_chan *chan, bool sends) {
    return sends ? chan->length < chan->capacity : chan->length > 0;
}

static WF_ALWAYS_INLINE int try_locked(weft_chan *chan, bool sends, void *element,
                                       struct wf_list *claimed) {
    if (wf_unlikely(chan->closed) && (sends || !chan->length))
        return find_closed(chan, sends, element);
    struct wf_chan_waiter *partner = NULL;
    /* Receivers wait only at an empty buffer, and senders at a full one. */
    if (chan->length == (sends ? 0 : chan->capacity)) {
        do partner = find_partner(chan, sends, NULL, claimed);
        while (partner && !claim(partner));
    }
    if (!partner) {
        if (!buffer_allows(chan, sends)) return EAGAIN;
        sends ? put(chan, element) : take(chan, element);
        return 0;
    }
    if (sends) {
        copy(chan, partner->element, element);
    } else if (chan->capacity) {
        take(chan, element);
        put(chan, partner->element);
    } else {
        copy(chan, element, partner->element);
    }
    complete(partner, 0, claimed);
    return 0;
}

int wf_chan_try_locked(weft_chan *chan, bool sends, void *element, struct wf_list *claimed) {
    return try_locked(chan, sends, element, claimed);
}

bool wf_chan_ready_locked(weft_chan *chan, bool sends, const struct wf_selection *own,
                          struct wf_list *claimed) {
    return chan->closed || buffer_allows(chan, sends) || find_partner(chan, sends, own, claimed);
}

void wf_chan_enqueue_locked(weft_chan *chan, struct wf_chan_waiter *waiter) {
    waiter->waiter.priority = 0; /* strictly in order of arrival */
    wf_wait_enqueue(&waiter->waiter);
    note_change(chan);
}

static inline void finish(struct wf_g *g, struct wf_bucket *bucket, struct wf_list *claimed) {
    wf_bucket_unlock(bucket);
    if (claimed->length == 1)
        wf_ready(wf_m_of(g), wf_container(claimed->head, struct wf_g, link));
    else if (claimed->head)
        wf_ready_all(wf_m_of(g), claimed);
    wf_end(g);
}

/* A G that does little but fill or drain buffers is several times faster beside its partners. Apart
 * from them its runs are long, and would seem worth a CPU of their own; so transfers do not count.
 */
static inline void finish_in_batch(struct wf_g *g, struct wf_bucket *bucket,
                                   struct wf_list *claimed) {
    wf_discount(g, REMOTE_TRANSFER_NS);
    if (wf_likely(!claimed->head) || !wf_runs_briefly(g) ||
        !wf_runs_briefly(wf_container(claimed->head, struct wf_g, link))) {
        finish(g, bucket, claimed);
        return;
    }
    wf_bucket_unlock(bucket);
    wf_ready_contenders(g->m, claimed);
    wf_end(g);
}

int wf_chan_try(weft_chan *chan, bool sends, void *element) {
    struct wf_list claimed = {0};
    struct wf_g *g = wf_api_begin();
    struct wf_bucket *bucket = wf_bucket_lock((uintptr_t)chan);
    int result = wf_chan_try_locked(chan, sends, element, &claimed);
    finish(g, bucket, &claimed);
    return result;
}

int weft_chan_try_send(weft_chan *chan, const void *element) {
    if (!chan) return EAGAIN;
    return wf_chan_misuse(chan, true, element) ?: wf_chan_try(chan, true, (void *)element);
}

int weft_chan_try_recv(weft_chan *chan, void *element) {
    return chan ? wf_chan_try(chan, false, element) : EAGAIN;
}

/* Two CPUs that take turns at a buffer move its cache lines for every element. One that finds the
 * other at work leaves it alone for a while, so that they move once for a batch. */
static WF_NOINLINE void give_way(void) {
    wf_spin_for(GIVE_WAY_NS);
}

static WF_ALWAYS_INLINE int transfer(weft_chan *chan, bool sends, void *element) {
    if (wf_unlikely(!chan)) return -weft_select(NULL, 0, WEFT_FOREVER);
    if (wf_unlikely(wf_chan_misuse(chan, sends, element))) return EINVAL;
    struct wf_list claimed = {0};
    struct wf_chan_waiter self;
    struct wf_g *g = wf_api_begin();
    struct wf_bucket *bucket = wf_bucket_of((uintptr_t)chan);
    bool batched = g && chan->capacity > 1;
    if (batched && wf_unlikely(wf_load(&bucket->lock.held))) give_way();
    wf_wait_begin_for(&self.waiter, g, (uintptr_t)chan, sends ? WF_FOR_SEND : WF_FOR_RECEIVE);
    int result = try_locked(chan, sends, element, &claimed);
    if (result != EAGAIN) {
        batched ? finish_in_batch(g, bucket, &claimed) : finish(g, bucket, &claimed);
        return result;
    }
    self.selection = NULL;
    self.element = element;
    self.sends = sends;
    self.result = EINTR; /* what is left of the wait in the child of a signal handler's fork */
    wf_chan_enqueue_locked(chan, &self);
    bool committed = wf_wait_commit(&self.waiter);
    if (wf_unlikely(claimed.head)) wf_ready_all(wf_m_of(g), &claimed);
    wf_api_sleep(&self.waiter, committed, WF_NEVER);
    wf_end(self.waiter.g);
    return self.result;
}

int weft_chan_send(weft_chan *chan, const void *element) {
    return transfer(chan, true, (void *)element);
}

int weft_chan_recv(weft_chan *chan, void *element) {
    return transfer(chan, false, element);
}

int wf_chan_close(weft_chan *chan) {
    struct wf_list claimed = {0};
    struct wf_g *g = wf_api_begin();
    struct wf_bucket *bucket = wf_bucket_lock((uintptr_t)chan);
    int result = chan->closed ? EPIPE : 0;
    chan->closed = true;
    note_change(chan);
    /* The first to be woken may free the channel, so the rest are served from a copy. */
    const weft_chan last_seen = *chan;
    for (struct wf_chan_waiter *waiter; (waiter = first_waiter(chan));) {
        if (claim(waiter))
            complete(waiter, find_closed(&last_seen, waiter->sends, waiter->element), &claimed);
        else
            dismiss(waiter, WF_SIGNALLED, &claimed);
    }
    finish(g, bucket, &claimed);
    return result;
}

int weft_chan_close(weft_chan *chan) {
    return chan && !chan->receive_only ? wf_chan_close(chan) : EINVAL;
}
