/* Every G there has ever been, by index, and the virtual tids that name them.
 *
 * A tid is a generation above an index, which puts it in [2^22, 2^28): beyond the kernel's own,
 * and small enough to be encoded as a CPU clock. An index that has used all its generations rests
 * in a queue, so a tid comes round again no sooner than it would natively. */
#include "runtime/mem/gate_stack.h"
#include "runtime/mem/pages.h"
#include "runtime/mem/pool.h"
#include "runtime/sched/internal.h"

#define INDEX_LIMIT WF_FIRST_VIRTUAL_TID
#define LAST_GENERATION 63
#define SLAB_GS 32
#define RESTING_GS 512

static WF_STATE struct {
    char **slabs;
    struct wf_pool free;
    struct wf_lock lock;
    uint32_t count;         /* written under lock; atomic */
    struct wf_list resting; /* guarded by lock */
} table;

static size_t stride(void) {
    return wf_round_up(wf_sched.config.g_size, WF_CACHE_LINE);
}

static struct wf_g *g_at(uint32_t index) {
    return (struct wf_g *)(table.slabs[index / SLAB_GS] + index % SLAB_GS * stride());
}

struct wf_g_table wf_g_table(void) {
    return (struct wf_g_table){table.slabs, &table.count, SLAB_GS, (uint32_t)stride()};
}

bool wf_gtable_init(void) {
    return (table.slabs = wf_pages_map(INDEX_LIMIT / SLAB_GS * sizeof(char *)));
}

static void grow(unsigned shard) {
    wf_lock(&table.lock, WF_RANK_GROW);
    uint32_t first = table.count;
    char *slab = first < INDEX_LIMIT ? wf_pages_map(SLAB_GS * stride()) : NULL;
    if (slab && !wf_gate_stacks_reserve(SLAB_GS)) {
        wf_pages_unmap(slab, SLAB_GS * stride());
    } else if (slab) {
        table.slabs[first / SLAB_GS] = slab;
        wf_store_release(&table.count, first + SLAB_GS); /* pairs with the loads in lookups */
        for (uint32_t index = first + SLAB_GS; index-- > first;) {
            g_at(index)->index = index;
            wf_pool_put(&table.free, shard, &g_at(index)->link);
        }
    }
    wf_unlock(&table.lock, WF_RANK_GROW);
}

/* A G with no tid yet, or NULL. */
struct wf_g *wf_g_take(struct wf_m *self) {
    struct wf_link *link = wf_pool_get(&table.free, self->shard);
    if (wf_unlikely(!link)) {
        grow(self->shard);
        if (!(link = wf_pool_get_any(&table.free, self->shard))) return NULL;
    }
    struct wf_g *g = wf_container(link, struct wf_g, link);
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
    self->count.gs++;
    return g;
}

struct wf_g *wf_g_new(struct wf_g *parent) {
    struct wf_g *g = wf_g_take(parent->m);
    if (!g) return NULL;
    /* Until it has run, it is taken to be like its elder sibling. */
    g->newborn = true;
    wf_store(&g->parent, parent);
    g->typical_run = g->linger = g->child_run = wf_load(&parent->child_run);
    wf_context_save_modes(&g->context);
    wf_store_release(&g->tid, (int)(++g->generation * INDEX_LIMIT + g->index));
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
    uint32_t index = tid == wf_sched.pid ? wf_sched.main->index : (uint32_t)tid % INDEX_LIMIT;
    if (tid <= 0 || index >= wf_load_acquire(&table.count)) return NULL;
    return wf_load_acquire(&g_at(index)->tid) == tid ? g_at(index) : NULL;
}

struct wf_g *wf_g_next(uint32_t *index) {
    while (*index < wf_load_acquire(&table.count)) {
        struct wf_g *g = g_at((*index)++);
        if (wf_load_acquire(&g->tid)) return g;
    }
    return NULL;
}
