#include "runtime/mem/gate_stack.h"

#include "runtime/arch/layout.h"
#include "runtime/mem/pages.h"
#include "runtime/mem/pool.h"

/* Stacks with memory behind them, linked through their origins. */
static WF_STATE struct wf_pool warm;

/* Untouched stacks. They are listed in an array, since a link would touch them. */
static WF_STATE struct {
    struct wf_lock lock; /* guards the rest */
    char **origins;
    size_t count, total, capacity;
} cold;

static bool make_room_locked(size_t total) {
    if (total <= cold.capacity) return true;
    size_t size = wf_round_up(2 * total * sizeof(char *), WF_PAGE);
    char **origins = wf_pages_map(size);
    if (!origins) return false;
    if (cold.origins) {
        __builtin_memcpy(origins, cold.origins, cold.count * sizeof(char *));
        wf_pages_unmap(cold.origins, cold.capacity * sizeof(char *));
    }
    cold.origins = origins;
    cold.capacity = size / sizeof(char *);
    return true;
}

bool wf_gate_stacks_reserve(unsigned count) {
    wf_lock(&cold.lock, WF_RANK_POOL);
    char *base = NULL;
    if (make_room_locked(cold.total + count))
        base = wf_pages_map((size_t)count * WF_GATE_STACK_SIZE);
    for (size_t i = 0; base && i < count; i++, cold.total++)
        cold.origins[cold.count++] = base + i * WF_GATE_STACK_SIZE + WF_GATE_STACK_ORIGIN;
    wf_unlock(&cold.lock, WF_RANK_POOL);
    return base;
}

char *wf_gate_stack_get(unsigned shard) {
    char *origin = (char *)wf_pool_get(&warm, shard);
    for (unsigned round = 0; !origin; wf_backoff(&round)) { /* sysmon may be holding some */
        wf_lock(&cold.lock, WF_RANK_POOL);
        if (cold.count) origin = cold.origins[--cold.count];
        wf_unlock(&cold.lock, WF_RANK_POOL);
        if (!origin) origin = (char *)wf_pool_get_any(&warm, shard);
    }
    return origin;
}

void wf_gate_stack_put(unsigned shard, char *origin) {
    wf_pool_put(&warm, shard, (struct wf_link *)origin);
}

void wf_gate_stacks_scavenge(void) {
    struct wf_list idle = wf_pool_drain(&warm);
    for (char *origin; (origin = (char *)wf_list_pop(&idle));) {
        wf_pages_release(origin - WF_GATE_STACK_ORIGIN, WF_GATE_STACK_SIZE);
        wf_lock(&cold.lock, WF_RANK_POOL);
        cold.origins[cold.count++] = origin;
        wf_unlock(&cold.lock, WF_RANK_POOL);
    }
}
