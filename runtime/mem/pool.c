#include "runtime/mem/pool.h"

#include "runtime/mem/pages.h"

/* A cache holds enough for a burst of threads to come and go without the shared overflow. */
#define SHARD_LIMIT (32 * WF_POOL_BATCH)

static void move(struct wf_list *to, struct wf_list *from, unsigned count) {
    for (struct wf_link *item; count-- && (item = wf_list_pop(from));) wf_list_push(to, item);
}

struct wf_link *wf_pool_get(struct wf_pool *pool, unsigned shard) {
    struct wf_pool_shard *cache = &pool->shards[shard % WF_POOL_SHARDS];
    wf_lock(&cache->lock, WF_RANK_POOL_SHARD);
    if (wf_unlikely(!cache->items.head) && wf_load(&pool->overflow.items.length)) {
        wf_lock(&pool->overflow.lock, WF_RANK_POOL);
        move(&cache->items, &pool->overflow.items, WF_POOL_BATCH);
        wf_unlock(&pool->overflow.lock, WF_RANK_POOL);
    }
    struct wf_link *item = wf_list_pop(&cache->items);
    wf_unlock(&cache->lock, WF_RANK_POOL_SHARD);
    return item;
}

void wf_pool_put(struct wf_pool *pool, unsigned shard, struct wf_link *item) {
    struct wf_pool_shard *cache = &pool->shards[shard % WF_POOL_SHARDS];
    wf_lock(&cache->lock, WF_RANK_POOL_SHARD);
    if (wf_unlikely(cache->items.length >= SHARD_LIMIT)) {
        struct wf_list batch = {0};
        move(&batch, &cache->items, WF_POOL_BATCH);
        wf_pool_refill(pool, &batch);
    }
    wf_list_push_front(&cache->items, item);
    wf_unlock(&cache->lock, WF_RANK_POOL_SHARD);
}

static void take_all(struct wf_list *to, struct wf_pool_shard *from, enum wf_rank rank) {
    if (!wf_load(&from->items.length)) return;
    wf_lock(&from->lock, rank);
    wf_list_append(to, &from->items);
    wf_unlock(&from->lock, rank);
}

struct wf_link *wf_pool_get_any(struct wf_pool *pool, unsigned shard) {
    struct wf_link *item = wf_pool_get(pool, shard);
    struct wf_list batch = {0};
    for (struct wf_pool_shard *other = pool->shards; !item && other < pool->shards + WF_POOL_SHARDS;
         other++) {
        if (!wf_load(&other->items.length)) continue;
        wf_lock(&other->lock, WF_RANK_POOL_SHARD);
        item = wf_list_pop(&other->items);
        move(&batch, &other->items, WF_POOL_BATCH - 1);
        wf_unlock(&other->lock, WF_RANK_POOL_SHARD);
    }
    if (!batch.head) return item;
    struct wf_pool_shard *cache = &pool->shards[shard % WF_POOL_SHARDS];
    wf_lock(&cache->lock, WF_RANK_POOL_SHARD);
    wf_list_append(&cache->items, &batch);
    wf_unlock(&cache->lock, WF_RANK_POOL_SHARD);
    return item;
}

struct wf_list wf_pool_drain(struct wf_pool *pool) {
    struct wf_list all = {0};
    for (unsigned shard = 0; shard < WF_POOL_SHARDS; shard++)
        take_all(&all, &pool->shards[shard], WF_RANK_POOL_SHARD);
    take_all(&all, &pool->overflow, WF_RANK_POOL);
    return all;
}

void wf_pool_refill(struct wf_pool *pool, struct wf_list *items) {
    wf_lock(&pool->overflow.lock, WF_RANK_POOL);
    wf_list_append(items, &pool->overflow.items); /* the newest first */
    wf_list_append(&pool->overflow.items, items);
    wf_unlock(&pool->overflow.lock, WF_RANK_POOL);
}

void *wf_pool_alloc(struct wf_pool *pool, unsigned shard, size_t size) {
    struct wf_link *item = wf_pool_get(pool, shard);
    if (item) return item;
    size_t mapped = wf_round_up(size, WF_PAGE);
    char *records = wf_pages_map(mapped);
    if (!records) return wf_pool_get_any(pool, shard);
    for (size_t at = size; at + size <= mapped; at += size)
        wf_pool_put(pool, shard, (struct wf_link *)(records + at));
    return records;
}
