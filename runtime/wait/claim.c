#include "runtime/wait/claim.h"

bool wf_unpark(struct wf_g *g) {
    for (;;) {
        struct wf_lock *lock = wf_load(&g->wait_lock);
        if (!lock) return false;
        wf_lock(lock, WF_RANK_BUCKET);
        bool claimed = wf_claim(g, lock);
        bool moved = wf_load(&g->wait_lock) != lock; /* by a requeue */
        wf_unlock(lock, WF_RANK_BUCKET);
        if (claimed || !moved) return claimed;
    }
}

bool wf_poke(struct wf_g *g) {
    wf_lock(&g->lock, WF_RANK_G);
    g->poked = true;
    bool claimed = wf_claim(g, &g->lock);
    wf_unlock(&g->lock, WF_RANK_G);
    return claimed;
}
