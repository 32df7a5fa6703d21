/* A free list with a cache for each P, for Gs, stacks and small records.
 *
 * Each cache has a lock of its own, although one P nearly always has it to itself. That costs one
 * uncontended atomic, and lets tasks without a P use a cache and sysmon empty one. */
#ifndef WF_MEM_POOL_H
#define WF_MEM_POOL_H

#include "runtime/base/lock.h"

#define WF_POOL_SHARDS 64
#define WF_POOL_BATCH 32

struct wf_pool_shard {
    struct wf_lock lock;
    struct wf_list items; /* guarded by lock; most recently freed first */
} WF_OWN_LINE;

/* All zeroes is an empty pool. */
struct wf_pool {
    struct wf_pool_shard shards[WF_POOL_SHARDS];
    struct wf_pool_shard overflow;
};

/* `shard` is any number, usually a P's. NULL if that cache and the overflow are both empty. */
struct wf_link *wf_pool_get(struct wf_pool *pool, unsigned shard);
void wf_pool_put(struct wf_pool *pool, unsigned shard, struct wf_link *item);

/* Likewise, but then takes a batch from whichever other cache has items. */
struct wf_link *wf_pool_get_any(struct wf_pool *pool, unsigned shard);

/* Takes every item out; puts a list of items into the overflow. */
struct wf_list wf_pool_drain(struct wf_pool *pool);
void wf_pool_refill(struct wf_pool *pool, struct wf_list *items);

/* Like wf_pool_get, but maps more records of `size` bytes, each starting with its link, when the
 * pool is empty. Records are never unmapped. NULL if there is no memory. */
void *wf_pool_alloc(struct wf_pool *pool, unsigned shard, size_t size);

#endif
