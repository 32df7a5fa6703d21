#include "runtime/mem/stack.h"

#include "runtime/mem/pages.h"
#include "runtime/mem/pool.h"

#include <sys/resource.h>

/* Chunks are made of whole granules, so a two-level table finds the chunk of any address. */
#define GRANULE_BITS 23
#define GRANULE (1UL << GRANULE_BITS)
#define LEAF_BITS 13
#define LEAF_ENTRIES (1UL << LEAF_BITS)
#define ROOT_ENTRIES (1UL << (WF_USER_ADDRESS_BITS - GRANULE_BITS - LEAF_BITS))

#define SIZE_CLASSES 16
#define LARGEST_POOLED (1UL << 30)
/* A chunk is as large as all before it, up to this, so little of a core dump is unused pool. */
#define CHUNK_SLOTS 256

struct size_class {
    struct wf_pool free;
    size_t size;                    /* no writes once published */
    struct wf_stack_chunk *current; /* guarded by pool.lock, as is `slots` */
    size_t slots;
};

/* Records of chunks are reused but never unmapped, so a lookup may race with their removal. */
struct wf_stack_chunk {
    struct wf_link link;
    struct size_class *class;
    char *base;
    size_t mapped;
    uint32_t capacity;
    uint32_t carved;    /* slots ever handed out; guarded by pool.lock */
    uint32_t collected; /* owned by the scavenger */
    struct wf_stack slots[CHUNK_SLOTS];
};

static WF_STATE struct {
    void *root;                               /* leaves of chunk pointers; atomic */
    struct size_class *classes[SIZE_CLASSES]; /* atomic; written under lock */
    bool stopped;                             /* atomic */
    uint16_t pass;                            /* atomic; written under scavenger_lock */
    struct wf_lock lock WF_OWN_LINE;
    struct wf_list chunks, spare_records; /* guarded by lock */
    struct wf_lock scavenger_lock;
} pool;

WF_STATE bool wf_stacks_idle;

static struct wf_stack_chunk **granule_entry(uintptr_t address, bool create) {
    size_t granule = address >> GRANULE_BITS;
    if (granule >= ROOT_ENTRIES * LEAF_ENTRIES) return NULL;
    void **root = create ? wf_pages_ensure(&pool.root, ROOT_ENTRIES * sizeof(void *))
                         : wf_load_acquire(&pool.root);
    if (!root) return NULL;
    void **slot = &root[granule >> LEAF_BITS];
    struct wf_stack_chunk **leaf =
        create ? wf_pages_ensure(slot, LEAF_ENTRIES * sizeof(void *)) : wf_load_acquire(slot);
    return leaf ? &leaf[granule % LEAF_ENTRIES] : NULL;
}

static struct wf_stack_chunk *chunk_at(uintptr_t address) {
    struct wf_stack_chunk **entry = granule_entry(address, false);
    return entry ? wf_load_acquire(entry) : NULL; /* pairs with the store in enter_chunk */
}

static bool enter_chunk(const struct wf_stack_chunk *range, struct wf_stack_chunk *value) {
    for (size_t at = 0; at < range->mapped; at += GRANULE) {
        struct wf_stack_chunk **entry = granule_entry((uintptr_t)range->base + at, value);
        if (!entry) return false;
        wf_store_release(entry, value);
    }
    return true;
}

struct wf_stack *wf_stack_find(const void *address) {
    struct wf_stack_chunk *chunk = chunk_at((uintptr_t)address);
    if (!chunk) return NULL;
    size_t index = (size_t)((const char *)address - chunk->base) / chunk->class->size;
    if (index >= chunk->capacity) return NULL;
    uint32_t state = wf_load(&chunk->slots[index].state);
    return state == WF_STACK_FREE || state == WF_STACK_GONE ? NULL : &chunk->slots[index];
}

static bool is_limited(int resource) {
    struct rlimit limit = {0};
    wf_sys(prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur != RLIM_INFINITY;
}

/* NULL also after mlockall(MCL_FUTURE), when every slot would be locked into memory at once. */
static char *map_granules(size_t size) {
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) return NULL;
    long mapped = wf_sys(mmap, NULL, size + GRANULE, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (wf_failed(mapped)) return NULL;
    char *raw = (char *)mapped, *base = (char *)wf_round_up((uintptr_t)raw + 1, GRANULE);
    wf_pages_unmap(raw, (size_t)(base - raw));
    if (base < raw + GRANULE) wf_pages_unmap(base + size, (size_t)(raw + GRANULE - base));
    wf_sys(madvise, base, size, MADV_NOHUGEPAGE);
    if (wf_pages_release(base, WF_PAGE) && !wf_sys(mprotect, base, size, PROT_READ | PROT_WRITE))
        return base;
    wf_pages_unmap(base, size);
    return NULL;
}

static struct wf_stack_chunk *add_chunk_locked(struct size_class *class) {
    struct wf_stack_chunk *chunk = (struct wf_stack_chunk *)wf_list_pop(&pool.spare_records);
    if (!chunk) chunk = wf_pages_map(sizeof *chunk);
    if (!chunk) return NULL;
    size_t wanted = (size_t)wf_min(wf_max((int64_t) class->slots, 1), CHUNK_SLOTS);
    chunk->class = class;
    chunk->mapped = wf_round_up(wanted * class->size, GRANULE);
    chunk->capacity = (uint32_t)wf_min((int64_t)(chunk->mapped / class->size), CHUNK_SLOTS);
    chunk->carved = chunk->collected = 0;
    chunk->base = map_granules(chunk->mapped);
    if (chunk->base && enter_chunk(chunk, chunk)) {
        class->slots += chunk->capacity;
        wf_list_push(&pool.chunks, &chunk->link);
        return chunk;
    }
    if (chunk->base) {
        enter_chunk(chunk, NULL);
        wf_pages_unmap(chunk->base, chunk->mapped);
    }
    wf_list_push(&pool.spare_records, &chunk->link);
    return NULL;
}

static struct wf_stack *carve(struct size_class *class) {
    struct wf_stack *stack = NULL;
    wf_lock(&pool.lock, WF_RANK_GROW);
    struct wf_stack_chunk *chunk = class->current;
    if (!chunk || chunk->carved == chunk->capacity)
        chunk = class->current = add_chunk_locked(class);
    if (chunk) {
        stack = &chunk->slots[chunk->carved];
        *stack = (struct wf_stack){
            .chunk = chunk, .base = chunk->base + chunk->carved * class->size, .size = class->size};
        chunk->carved++;
    }
    wf_unlock(&pool.lock, WF_RANK_GROW);
    return stack;
}

static struct size_class *class_of(size_t size) {
    for (int i = 0; i < SIZE_CLASSES; i++) {
        struct size_class *class = wf_load_acquire(&pool.classes[i]);
        if (wf_unlikely(!class)) {
            wf_lock(&pool.lock, WF_RANK_GROW);
            class = pool.classes[i];
            if (!class && (class = wf_pages_map(sizeof *class))) {
                class->size = size;
                wf_store_release(&pool.classes[i], class); /* pairs with the load above */
            }
            wf_unlock(&pool.lock, WF_RANK_GROW);
        }
        if (!class || class->size == size) return class;
    }
    return NULL;
}

struct wf_stack *wf_stack_get(unsigned shard, size_t size) {
    if (wf_load(&pool.stopped) || !size || size % WF_PAGE || size > LARGEST_POOLED) return NULL;
    struct size_class *class = class_of(size);
    if (!class) return NULL;
    struct wf_stack *stack = (struct wf_stack *)wf_pool_get(&class->free, shard);
    if (!stack) stack = carve(class);
    if (!stack) return NULL;
    char *top = stack->base + size;
    if (stack->written) __builtin_memset(stack->written, 0, (size_t)(top - stack->written));
    stack->written = top - WF_PAGE; /* where the descriptor is, unless activation says otherwise */
    stack->wanted_guard = 0;
    stack->wants_marker = false;
    wf_store(&stack->state, WF_STACK_IN_USE);
    return stack;
}

static void note_idle(struct wf_stack *stack) {
    stack->idle_since = wf_load(&pool.pass);
    if (!wf_load(&wf_stacks_idle)) wf_store(&wf_stacks_idle, true);
}

/* Takes the stack back from the scavenger. */
static void reclaim(struct wf_stack *stack) {
    for (unsigned round = 0;; wf_backoff(&round)) {
        uint32_t state = wf_load_acquire(&stack->state); /* pairs with the store in trim_idle */
        if (state == WF_STACK_IN_USE) return;
        if (state == WF_STACK_TRIMMED && wf_cas(&stack->state, &state, WF_STACK_IN_USE)) return;
    }
}

static void unmap_slot(struct wf_stack *stack) {
    wf_store(&stack->state, WF_STACK_GONE);
    wf_pages_unmap(stack->base, stack->size);
}

static bool remap_slot(struct wf_stack *stack) {
    if (wf_failed(wf_sys(mmap, stack->base, stack->size, PROT_READ | PROT_WRITE,
                         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1,
                         0)))
        return false;
    wf_sys(madvise, stack->base, stack->size, MADV_NOHUGEPAGE);
    stack->exposed = false;
    stack->guard = 0;
    stack->written = NULL;
    return true;
}

void wf_stack_put(unsigned shard, struct wf_stack *stack) {
    reclaim(stack);
    if (wf_load(&pool.stopped) || (stack->exposed && !remap_slot(stack))) {
        unmap_slot(stack);
        return;
    }
    note_idle(stack);
    wf_store(&stack->state, WF_STACK_FREE);
    wf_pool_put(&stack->chunk->class->free, shard, &stack->link);
}

static bool set_guard(struct wf_stack *stack, size_t size) {
    if (stack->guard && stack->guard_is_marker)
        wf_sys(madvise, stack->base, stack->guard, MADV_GUARD_REMOVE);
    else if (stack->guard && wf_sys(mprotect, stack->base, stack->guard, PROT_READ | PROT_WRITE))
        return false;
    stack->guard = 0;
    if (!size) return true;
    stack->guard_is_marker = !wf_sys(madvise, stack->base, size, MADV_GUARD_INSTALL);
    if (!stack->guard_is_marker && wf_sys(mprotect, stack->base, size, PROT_NONE)) return false;
    stack->guard = size;
    return true;
}

/* Turns the guard into one that the program's own mprotect can change. The old one goes last, so
 * that the stack is never without, even if the kernel refuses another mapping. */
static void make_guard_plain(struct wf_stack *stack) {
    size_t size = stack->wanted_guard;
    if (stack->wants_marker) return;
    if (size && wf_sys(mprotect, stack->base, size, PROT_NONE)) return;
    if (stack->guard && stack->guard_is_marker)
        wf_sys(madvise, stack->base, stack->guard, MADV_GUARD_REMOVE);
    else if (stack->guard > size)
        wf_sys(mprotect, stack->base + size, stack->guard - size, PROT_READ | PROT_WRITE);
    stack->guard = size;
    stack->guard_is_marker = false;
}

bool wf_stack_mark_guard(struct wf_stack *stack, size_t size) {
    if (stack->guard != size || !stack->guard_is_marker) set_guard(stack, size);
    stack->wants_marker = stack->guard == size && stack->guard_is_marker;
    if (stack->wants_marker) stack->wanted_guard = size;
    return stack->wants_marker;
}

bool wf_stack_activate(struct wf_stack *stack, char *descriptor) {
    reclaim(stack);
    stack->written = descriptor;
    if (stack->guard == stack->wanted_guard) return true;
    if (!stack->exposed) return set_guard(stack, stack->wanted_guard);
    make_guard_plain(stack);
    return stack->guard == stack->wanted_guard;
}

void wf_stack_trim(struct wf_stack *stack, char *end) {
    stack->trim = end;
    note_idle(stack);
    wf_store_release(&stack->state, WF_STACK_TRIMMED); /* pairs with the CAS in trim_idle */
}

static void expose(struct wf_stack *stack, bool unmapping) {
    reclaim(stack);
    if (!stack->exposed) make_guard_plain(stack);
    stack->exposed = true;
    if (unmapping) wf_store(&stack->state, WF_STACK_GONE);
}

void wf_stacks_expose(uintptr_t start, size_t size, bool unmapping) {
    uintptr_t end = start + size;
    if (end > 1UL << WF_USER_ADDRESS_BITS) return;
    for (uintptr_t at = start; at < end;) {
        struct wf_stack_chunk **entry = granule_entry(at, false);
        struct wf_stack *stack = entry && wf_load(entry) ? wf_stack_find((void *)at) : NULL;
        if (stack) {
            expose(stack, unmapping);
            at = (uintptr_t)stack->base + stack->size;
        } else {
            at = wf_round_up(at + 1, !entry           ? GRANULE * LEAF_ENTRIES
                                     : wf_load(entry) ? WF_PAGE
                                                      : GRANULE);
        }
    }
}

static bool has_idled(const struct wf_stack *stack) {
    return (uint16_t)(wf_load(&pool.pass) - stack->idle_since) > 1;
}

/* Releases what ended threads left in stacks that glibc still holds. True if more is to come. */
static bool trim_idle(struct wf_stack_chunk *chunk, uint32_t carved) {
    bool pending = false;
    for (struct wf_stack *stack = chunk->slots; stack < chunk->slots + carved; stack++) {
        uint32_t state = WF_STACK_TRIMMED;
        if (wf_load(&stack->state) != state || !wf_cas(&stack->state, &state, WF_STACK_TRIMMING))
            continue;
        bool due = has_idled(stack);
        if (due) wf_pages_release(stack->base, (size_t)(stack->trim - stack->base));
        pending |= !due;
        wf_store_release(&stack->state, due ? WF_STACK_IN_USE : WF_STACK_TRIMMED);
    }
    return pending;
}

/* Unmaps the chunks whose slots have all been collected, which frees their page tables too. */
static bool sweep_chunks(void) {
    bool pending = false;
    wf_lock(&pool.lock, WF_RANK_GROW);
    for (uint32_t left = pool.chunks.length; left; left--) {
        struct wf_stack_chunk *chunk = (struct wf_stack_chunk *)wf_list_pop(&pool.chunks);
        uint32_t carved = chunk->carved;
        bool empty = chunk->collected == carved;
        if (empty) chunk->class->slots -= chunk->capacity;
        if (empty && chunk->class->current == chunk) chunk->class->current = NULL;
        wf_unlock(&pool.lock, WF_RANK_GROW);
        if (empty) {
            enter_chunk(chunk, NULL);
            wf_pages_unmap(chunk->base, chunk->mapped);
            chunk->base = NULL;
        } else {
            pending |= trim_idle(chunk, carved);
            chunk->collected = 0;
        }
        wf_lock(&pool.lock, WF_RANK_GROW);
        if (!empty) wf_list_push(&pool.chunks, &chunk->link);
    }
    wf_unlock(&pool.lock, WF_RANK_GROW);
    return pending;
}

static struct wf_list collect_idle(bool *pending) {
    struct wf_list idle = {0};
    for (int i = 0; i < SIZE_CLASSES; i++) {
        struct size_class *class = wf_load_acquire(&pool.classes[i]);
        if (!class) break;
        struct wf_list all = wf_pool_drain(&class->free), recent = {0};
        for (struct wf_stack *stack; (stack = (struct wf_stack *)wf_list_pop(&all));) {
            bool due = has_idled(stack) || wf_load(&pool.stopped);
            stack->chunk->collected += due;
            wf_list_push(due ? &idle : &recent, &stack->link);
        }
        *pending |= recent.length > 0;
        wf_pool_refill(&class->free, &recent);
    }
    return idle;
}

static void recycle_record(struct wf_stack_chunk *chunk) {
    wf_lock(&pool.lock, WF_RANK_GROW);
    wf_list_push(&pool.spare_records, &chunk->link);
    wf_unlock(&pool.lock, WF_RANK_GROW);
}

bool wf_stacks_scavenge(void) {
    wf_lock(&pool.scavenger_lock, WF_RANK_SCAVENGER);
    wf_store_fenced(&wf_stacks_idle, false);
    wf_store(&pool.pass, pool.pass + 1);
    bool pending = false;
    struct wf_list idle = collect_idle(&pending);
    pending |= sweep_chunks();
    for (struct wf_stack *stack; (stack = (struct wf_stack *)wf_list_pop(&idle));) {
        struct wf_stack_chunk *chunk = stack->chunk;
        if (!chunk->base) {
            if (--chunk->collected == 0) recycle_record(chunk);
        } else if (wf_load(&pool.stopped)) {
            unmap_slot(stack);
        } else {
            if (stack->written && wf_pages_release(stack->base, stack->size)) stack->written = NULL;
            struct wf_list one = {0};
            wf_list_push(&one, &stack->link);
            wf_pool_refill(&chunk->class->free, &one);
        }
    }
    wf_unlock(&pool.scavenger_lock, WF_RANK_SCAVENGER);
    return pending;
}

void wf_stacks_stop_pooling(void) {
    if (wf_swap(&pool.stopped, true)) return;
    wf_stacks_scavenge();
    wf_lock(&pool.lock, WF_RANK_GROW);
    for (int i = 0; i < SIZE_CLASSES && pool.classes[i]; i++) {
        struct wf_stack_chunk *chunk = pool.classes[i]->current;
        for (; chunk && chunk->carved < chunk->capacity; chunk->carved++) {
            struct wf_stack *unused = &chunk->slots[chunk->carved];
            unused->size = pool.classes[i]->size;
            unused->base = chunk->base + chunk->carved * unused->size;
            unmap_slot(unused);
        }
    }
    wf_unlock(&pool.lock, WF_RANK_GROW);
}
