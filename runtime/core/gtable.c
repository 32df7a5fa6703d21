#include "runtime/core/gtable.h"

#include "runtime/core/state.h"
#include "runtime/fd/own_fd.h"
#include "runtime/mem/gate_stack.h"
#include "runtime/mem/pages.h"
#include "runtime/mem/pool.h"

#include <fcntl.h>

#define LAST_GENERATION 63
#define RESTING_GS 512
#define SLAB_GS 32
#define BLOCK_BITS 17
#define BLOCKS (1U << BLOCK_BITS)
/* If so many blocks are taken, somebody has locked them all, and a guess must do. */
#define MOST_CONFLICTS 256

_Static_assert(WF_FIRST_VIRTUAL_TID == BLOCKS * SLAB_GS, "the blocks hold every index");

struct slabs {
    char *in_order[BLOCKS];    /* written under table.lock, before table.count */
    uint32_t of_block[BLOCKS]; /* atomic: 1 more than a place in in_order, or 0 */
};

static WF_STATE struct {
    struct slabs *slabs;
    struct wf_pool free;
    struct wf_lock lock;
    uint32_t count;         /* written under lock; atomic */
    struct wf_list resting; /* guarded by lock */
    uint32_t next_block;    /* atomic; a hint */
    bool first_unused;      /* atomic: only the main G has come from the first slab */
} table;

static size_t stride(void) {
    return wf_round_up(wf_sched.config.g_size, WF_CACHE_LINE);
}

static struct wf_g *g_at(uint32_t slab, uint32_t place) {
    return (struct wf_g *)(table.slabs->in_order[slab] + place * stride());
}

struct wf_g_table wf_g_table(void) {
    return (struct wf_g_table){table.slabs->in_order, &table.count, SLAB_GS, (uint32_t)stride()};
}

/* Returns its place in the table, or -1. */
static int add_slab(void) {
    char *gs = wf_load(&table.count) < BLOCKS * SLAB_GS ? wf_pages_map(SLAB_GS * stride()) : NULL;
    if (!gs) return -1;
    int slab = -1;
    if (wf_gate_stacks_reserve(SLAB_GS)) {
        wf_lock(&table.lock, WF_RANK_GROW);
        if (table.count < BLOCKS * SLAB_GS) {
            slab = (int)(table.count / SLAB_GS);
            table.slabs->in_order[slab] = gs;
            wf_store_release(&table.count, table.count + SLAB_GS); /* pairs with wf_g_next */
        }
        wf_unlock(&table.lock, WF_RANK_GROW);
    }
    if (slab < 0) wf_pages_unmap(gs, SLAB_GS * stride());
    return slab;
}

bool wf_gtable_init(void) {
    table.next_block = (uint32_t)wf_hash((uintptr_t)wf_sched.pid, BLOCK_BITS);
    table.first_unused = true;
    return (table.slabs = wf_pages_map(sizeof *table.slabs)) && add_slab() == 0;
}

/* False only if another process has it. */
static bool claim_block(uint32_t block) {
    struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = block, .l_len = 1};
    struct wf_own_use poller = wf_own_hold(WF_OWN_POLLER);
    long error = wf_sys(fcntl, poller.fd, F_OFD_SETLK, &byte);
    wf_own_drop(poller);
    return error != -EAGAIN;
}

/* Blocks are taken in a row, since the kernel then keeps one lock for all of them. The row starts
 * far from those of nearby pids, which keeps processes apart even where no lock can be had. */
static uint32_t take_block(uint32_t slab) {
    uint32_t block = wf_load(&table.next_block);
    for (unsigned conflicts = 0;; block = (block + 1) % BLOCKS) {
        uint32_t none = 0;
        if (conflicts < MOST_CONFLICTS && !claim_block(block)) {
            conflicts++;
            block = (uint32_t)wf_hash(wf_cycles(), BLOCK_BITS);
        } else if (wf_cas(&table.slabs->of_block[block], &none, slab + 1)) {
            wf_store(&table.next_block, (block + 1) % BLOCKS);
            return block;
        }
    }
}

/* The first slab is made before the poller, so it gets its block only now. */
static void grow(unsigned shard) {
    int slab = wf_swap(&table.first_unused, false) ? 0 : add_slab();
    if (slab < 0) return;
    uint32_t block = take_block((uint32_t)slab);
    for (uint32_t place = SLAB_GS; place--;) {
        struct wf_g *g = g_at((uint32_t)slab, place);
        g->index = block * SLAB_GS + place;
        if (g != wf_sched.main) wf_pool_put(&table.free, shard, &g->link);
    }
}

static inline void reset(struct wf_g *g) {
    g->frame.busy = true;
    g->frame.whole = false;
    wf_store(&g->frame.attention, 0);
    wf_store(&g->bound, NULL);
    wf_store(&g->cpu_time, 0);
    wf_store(&g->cpu_reported, 0);
    g->context.sp = NULL;
    g->yielded = g->hog = g->child_ended = false;
    g->binding = WF_UNBOUND;
    g->heritage = 0;
    g->priority = g->quick_calls = 0;
    g->parks = g->slow_calls = 0;
    g->slice_used = 0;
}

struct wf_g *wf_g_take_main(struct wf_m *self) {
    reset(g_at(0, 0));
    self->count.gs++;
    return g_at(0, 0);
}

struct wf_g *wf_g_new(struct wf_g *parent) {
    struct wf_m *self = parent->m;
    struct wf_link *link = wf_pool_get(&table.free, self->shard);
    if (wf_unlikely(!link)) {
        grow(self->shard);
        if (!(link = wf_pool_get_any(&table.free, self->shard))) return NULL;
    }
    struct wf_g *g = wf_container(link, struct wf_g, link);
    reset(g);
    /* Until it has run, it is taken to be like its elder sibling. */
    g->newborn = true;
    wf_store(&g->parent, parent);
    g->typical_run = g->linger = g->child_run = wf_load(&parent->child_run);
    wf_context_save_modes(&g->context);
    wf_store_release(&g->tid, (int)(++g->generation * WF_FIRST_VIRTUAL_TID + g->index));
    wf_store_release(&self->count.gs, self->count.gs + 1); /* who sees this count sees the tid */
    return g;
}

void wf_g_discard(struct wf_m *self, struct wf_g *g) {
    wf_store(&g->tid, 0);
    if (wf_unlikely(g == wf_sched.main)) return;
    struct wf_link *link = &g->link;
    if (wf_unlikely(g->generation == LAST_GENERATION)) {
        g->generation = 0;
        wf_lock(&table.lock, WF_RANK_GROW);
        wf_list_push(&table.resting, link);
        link = table.resting.length > RESTING_GS ? wf_list_pop(&table.resting) : NULL;
        wf_unlock(&table.lock, WF_RANK_GROW);
    }
    if (link) wf_pool_put(&table.free, self->shard, link);
}

struct wf_g *wf_g_find(long tid) {
    if (tid <= 0) return NULL;
    struct wf_g *g = wf_sched.main;
    if (tid != wf_sched.pid) {
        uint32_t index = (uint32_t)tid % WF_FIRST_VIRTUAL_TID;
        /* Pairs with the compare-and-swap in take_block. */
        uint32_t slab = table.slabs ? wf_load_acquire(&table.slabs->of_block[index / SLAB_GS]) : 0;
        if (!slab) return NULL;
        g = g_at(slab - 1, index % SLAB_GS);
    }
    return wf_load_acquire(&g->tid) == tid ? g : NULL;
}

struct wf_g *wf_g_next(uint32_t *index) {
    while (*index < wf_load_acquire(&table.count)) {
        struct wf_g *g = g_at(*index / SLAB_GS, *index % SLAB_GS);
        ++*index;
        if (wf_load_acquire(&g->tid)) return g;
    }
    return NULL;
}
