#include "runtime/core/runq.h"

#include "runtime/core/types.h"

uint32_t wf_runq_grab(struct wf_runq *queue, struct wf_g **into, uint32_t start, uint32_t most) {
    for (;;) {
        uint32_t head = wf_load_acquire(&queue->head);
        uint32_t count = wf_load_acquire(&queue->tail) - head;
        if (count > WF_RUNQ_SIZE) continue; /* the two loads were far apart */
        count = (uint32_t)wf_min(count - count / 2, most);
        for (uint32_t i = 0; i < count; i++)
            wf_store(&into[(start + i) % WF_RUNQ_SIZE],
                     wf_load(&queue->ring[(head + i) % WF_RUNQ_SIZE]));
        if (!count || wf_cas(&queue->head, &head, head + count)) return count;
    }
}

struct wf_g *wf_runq_steal_one(struct wf_runq *victim) {
    struct wf_g *g;
    if (wf_runq_grab(victim, &g, 0, 1)) return g;
    g = wf_load(&victim->next);
    return g && wf_cas(&victim->next, &g, NULL) ? g : NULL;
}

struct wf_g *wf_runq_steal(struct wf_runq *queue, struct wf_runq *victim) {
    uint32_t tail = queue->tail, count = wf_runq_grab(victim, queue->ring, tail, WF_RUNQ_SIZE);
    if (!count) return wf_runq_steal_one(victim);
    struct wf_g *g = queue->ring[(tail + count - 1) % WF_RUNQ_SIZE];
    wf_store_release(&queue->tail, tail + count - 1);
    return g;
}
