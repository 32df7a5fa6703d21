/* A P's local run queue: a ring that its owner fills and that anyone may empty, and one slot,
 * runnext, for the G that should run before all those.
 *
 * The owner writes a slot and then releases `tail`. Consumers read slots and then commit with a
 * compare-and-swap on `head`, which fails if someone else took them, or if the owner could have
 * overwritten them meanwhile. */
#ifndef WF_CORE_RUNQ_H
#define WF_CORE_RUNQ_H

#include "runtime/base/solo.h"

/* Large, so that a burst of threads does not pass through the global queue and its lock. */
#ifndef WF_RUNQ_SIZE
#define WF_RUNQ_SIZE 16384
#endif
/* How many Gs move to or from the global queue at a time. */
#define WF_RUNQ_BATCH (WF_RUNQ_SIZE < 256 ? WF_RUNQ_SIZE / 2 : 128)

struct wf_g;

struct wf_runq {
    struct wf_g **ring; /* of WF_RUNQ_SIZE; set once, before anyone sees the queue */
    struct wf_g *next;
    uint32_t head, tail;
} __attribute__((aligned(8)));

/* Gs in the ring. Exact only for the owner, and then only as an upper bound. */
static inline uint32_t wf_runq_length(const struct wf_runq *queue) {
    uint32_t head = wf_load_acquire(&queue->head); /* first, so that it cannot pass the tail */
    return wf_load(&queue->tail) - head;
}

static inline bool wf_runq_has_work(const struct wf_runq *queue) {
    return wf_load(&queue->next) || wf_runq_length(queue);
}

/* The G at that place in the ring, as a hint. Thieves may have moved the head since the caller saw
 * the length, so it may be a G that has left, or NULL from a slot that was never written. */
static inline struct wf_g *wf_runq_at(const struct wf_runq *queue, uint32_t place) {
    return wf_load(&queue->ring[(wf_load(&queue->head) + place) % WF_RUNQ_SIZE]);
}

/* The G that would run next, as a hint. */
static inline struct wf_g *wf_runq_peek(const struct wf_runq *queue) {
    struct wf_g *g = wf_load(&queue->next);
    if (g || !wf_runq_length(queue)) return g;
    return wf_runq_at(queue, 0);
}

/* For the owner. False if the ring is full. */
static inline bool wf_runq_put(struct wf_runq *queue, struct wf_g *g) {
    uint32_t tail = queue->tail;
    if (tail - wf_load_acquire(&queue->head) >= WF_RUNQ_SIZE) return false;
    wf_store(&queue->ring[tail % WF_RUNQ_SIZE], g);
    wf_store_release(&queue->tail, tail + 1); /* pairs with the load in wf_runq_grab */
    return true;
}

/* For the owner. Puts `g`, which may be NULL, into runnext, and returns the G that was there.
 * Thieves only ever empty the slot, so an empty one needs no atomic exchange. */
static inline struct wf_g *wf_runq_swap_next(struct wf_runq *queue, struct wf_g *g) {
    struct wf_g *old = wf_load(&queue->next);
    if (old && wf_solo_cas(&queue->next, &old, g)) return old;
    if (g) wf_store_release(&queue->next, g); /* pairs with the CAS in wf_runq_steal_one */
    return NULL;
}

/* For the owner. The oldest G in the ring, or NULL. */
static inline struct wf_g *wf_runq_get(struct wf_runq *queue) {
    for (uint32_t head = wf_load(&queue->head); head != queue->tail;) {
        struct wf_g *g = wf_load(&queue->ring[head % WF_RUNQ_SIZE]);
        if (wf_solo_cas(&queue->head, &head, head + 1)) return g;
    }
    return NULL;
}

/* For the owner. Takes back the G that it put last, or returns NULL unless
 * it was alone both before and after: any thief that comes later sees the shorter ring. */
static inline struct wf_g *wf_runq_take_back(struct wf_runq *queue) {
    uint32_t tail = queue->tail;
    if (!wf_alone() || wf_load(&queue->head) == tail) return NULL;
    wf_store(&queue->tail, tail - 1);
    if (wf_alone()) return queue->ring[(tail - 1) % WF_RUNQ_SIZE];
    wf_store(&queue->tail, tail);
    return NULL;
}

/* For anyone. Takes the older half of the ring, rounded up, or `most` Gs, and stores them from
 * into[start % WF_RUNQ_SIZE] on, wrapping round. Returns how many. */
uint32_t wf_runq_grab(struct wf_runq *queue, struct wf_g **into, uint32_t start, uint32_t most);

/* For anyone. Takes the oldest G in the ring, or else runnext. */
struct wf_g *wf_runq_steal_one(struct wf_runq *victim);

/* For the owner of `queue`, whose ring is empty. Takes half of the victim's ring, or else its
 * runnext. Returns one of the Gs and queues the rest. */
struct wf_g *wf_runq_steal(struct wf_runq *queue, struct wf_runq *victim);

#endif
