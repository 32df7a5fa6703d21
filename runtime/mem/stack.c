#include "runtime/mem/stack.h"

#include "runtime/mem/faults.h"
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
    size_t mapped;           /* the slots, and a page that keeps the last apart from what follows */
    struct wf_range *unused; /* what has not been carved counts as weft's own memory */
    bool is_open;            /* its slots start out accessible */
    uint32_t capacity;
    uint32_t carved;    /* slots ever handed out; guarded by pool.lock */
    uint32_t collected; /* owned by the scavenger */
    struct wf_stack slots[CHUNK_SLOTS];
};

static WF_STATE struct {
    void *root;                               /* leaves of chunk pointers; atomic */
    struct size_class *classes[SIZE_CLASSES]; /* atomic; written under lock */
    bool stopped;                             /* atomic */
    uint16_t pass;                            /* atomic */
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

/* The kernel joins neighbouring mappings only if they descend from one that had memory. So the
 * chunk is touched, where its first thread will be, before guards divide it. */
static bool prepare_chunk(const struct wf_stack_chunk *chunk) {
    wf_sys(madvise, chunk->base, chunk->mapped, MADV_NOHUGEPAGE);
    if (!chunk->is_open && chunk->capacity == 1) return true;
    if (wf_sys(mprotect, chunk->base, chunk->mapped, WF_READ_WRITE)) return false;
    if (chunk->is_open) return true;
    *(volatile char *)&chunk->base[chunk->class->size - 1] = 0;
    return !wf_sys(mprotect, chunk->base, chunk->mapped, PROT_NONE);
}

/* NULL wherever a reservation would count against a limit of the program's. */
static char *map_granules(size_t size) {
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA) || wf_pages_future_is_locked())
        return NULL;
    long mapped = wf_sys(mmap, NULL, size + GRANULE, PROT_NONE, WF_MAP_FLAGS, -1, 0);
    if (wf_failed(mapped)) return NULL;
    char *raw = (char *)mapped, *base = (char *)wf_round_up((uintptr_t)raw + 1, GRANULE);
    wf_sys(munmap, raw, base - raw);
    if (base < raw + GRANULE) wf_sys(munmap, base + size, raw + GRANULE - base);
    return base;
}

static void unmap_chunk(struct wf_stack_chunk *chunk) {
    for (uint32_t i = 0; i < chunk->carved; i++) wf_guard_forget(&chunk->slots[i].guard);
    if (chunk->unused) wf_pages_drop(chunk->unused);
    enter_chunk(chunk, NULL);
    wf_sys(munmap, chunk->base, chunk->mapped);
    chunk->base = NULL;
}

static struct wf_stack_chunk *add_chunk_locked(struct size_class *class) {
    struct wf_stack_chunk *chunk = (struct wf_stack_chunk *)wf_list_pop(&pool.spare_records);
    if (!chunk) chunk = wf_pages_map(sizeof *chunk);
    if (!chunk) return NULL;
    size_t wanted = (size_t)wf_min(wf_max((int64_t) class->slots, 1), CHUNK_SLOTS);
    size_t room = wf_round_up(wanted * class->size + WF_PAGE, GRANULE) - WF_PAGE;
    chunk->class = class;
    chunk->capacity = (uint32_t)wf_min((int64_t)(room / class->size), CHUNK_SLOTS);
    chunk->mapped = chunk->capacity * class->size + WF_PAGE;
    chunk->carved = chunk->collected = 0;
    chunk->is_open = wf_guards_are_crowded();
    chunk->base = map_granules(chunk->mapped);
    if (chunk->base && (chunk->unused = wf_pages_list(chunk->base, chunk->mapped)) &&
        prepare_chunk(chunk) && enter_chunk(chunk, chunk)) {
        class->slots += chunk->capacity;
        wf_list_push(&pool.chunks, &chunk->link);
        return chunk;
    }
    if (chunk->base) unmap_chunk(chunk);
    wf_list_push(&pool.spare_records, &chunk->link);
    return NULL;
}

static struct wf_stack *next_slot_locked(struct wf_stack_chunk *chunk) {
    size_t size = chunk->class->size;
    struct wf_stack *stack = &chunk->slots[chunk->carved];
    *stack = (struct wf_stack){.chunk = chunk,
                               .base = chunk->base + chunk->carved++ * size,
                               .size = size,
                               .guard.size = chunk->is_open ? 0 : (uint32_t)size};
    wf_store(&chunk->unused->start, (uintptr_t)stack->base + size);
    return stack;
}

static struct wf_stack *carve(struct size_class *class) {
    wf_lock(&pool.lock, WF_RANK_GROW);
    struct wf_stack_chunk *chunk = class->current;
    if (!chunk || chunk->carved == chunk->capacity)
        chunk = class->current = add_chunk_locked(class);
    struct wf_stack *stack = chunk ? next_slot_locked(chunk) : NULL;
    wf_unlock(&pool.lock, WF_RANK_GROW);
    return stack;
}

/* Only the scavenger takes chunks off the list, and it is kept out. */
static void crowd(void) {
    if (!wf_guards_crowd()) return;
    wf_lock(&pool.scavenger_lock, WF_RANK_SCAVENGER);
    wf_lock(&pool.lock, WF_RANK_GROW);
    for (struct wf_link *link = pool.chunks.head; link; link = link->next) {
        struct wf_stack_chunk *chunk = (struct wf_stack_chunk *)link;
        uint32_t carved = chunk->carved;
        wf_unlock(&pool.lock, WF_RANK_GROW);
        for (struct wf_stack *stack = chunk->slots; stack < chunk->slots + carved; stack++)
            wf_guard_compact(&stack->guard, stack->base);
        wf_lock(&pool.lock, WF_RANK_GROW);
    }
    wf_unlock(&pool.lock, WF_RANK_GROW);
    wf_unlock(&pool.scavenger_lock, WF_RANK_SCAVENGER);
}

/* If the kernel refuses, the program's own mappings have probably left no room for more. */
static bool set_guard(struct wf_stack *stack, size_t size) {
    if (stack->exposed) return wf_guard_set(&stack->guard, stack->base, size, WF_GUARD_PLAIN);
    if (wf_guards_are_many()) crowd();
    if (wf_guard_set(&stack->guard, stack->base, size, WF_GUARD_ANY)) return true;
    crowd();
    return wf_guard_set(&stack->guard, stack->base, size, WF_GUARD_ANY);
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
    if (wf_unlikely(stack->guard.size == size) && !set_guard(stack, WF_PAGE)) { /* the usual */
        wf_pool_put(&class->free, shard, &stack->link);
        return NULL;
    }
    char *top = stack->base + size;
    if (stack->written)
        __builtin_memset(stack->written, 0, (size_t)(top - stack->written));
    else
        wf_add(&wf_faults.expected, WF_FEW_FAULTS);
    stack->written = top - WF_PAGE; /* where the descriptor is, unless activation says otherwise */
    stack->wanted_guard = 0;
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
    wf_guard_forget(&stack->guard);
    wf_store(&stack->state, WF_STACK_GONE);
    wf_sys(munmap, stack->base, stack->size);
}

static bool remap_slot(struct wf_stack *stack) {
    wf_guard_forget(&stack->guard);
    long mapped =
        wf_sys(mmap, stack->base, stack->size, WF_READ_WRITE, MAP_FIXED | WF_MAP_FLAGS, -1, 0);
    if (wf_failed(mapped)) return false;
    wf_sys(madvise, stack->base, stack->size, MADV_NOHUGEPAGE);
    stack->exposed = false;
    stack->written = NULL;
    stack->left_pages = 0;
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

bool wf_stack_mark_guard(struct wf_stack *stack, size_t size) {
    bool marked = (stack->guard.wanted == WF_GUARD_MARKER && stack->guard.size == size) ||
                  wf_guard_set(&stack->guard, stack->base, size, WF_GUARD_MARKER);
    if (marked) stack->wanted_guard = size;
    return marked;
}

static void begin_counting(struct wf_stack *stack) {
    stack->first_count = wf_faults_seen();
    stack->first_surplus = wf_faults_surplus();
}

static void end_counting(struct wf_stack *stack) {
    wf_faults_count();
    uint32_t faults = wf_faults_seen() - stack->first_count;
    stack->left_pages = (uint32_t)wf_min((int64_t)stack->left_pages + faults, UINT32_MAX);
}

static void release_below(struct wf_stack *stack, char *end) {
    if (end > stack->base) wf_pages_release(stack->base, (size_t)(end - stack->base) & -WF_PAGE);
    stack->left_pages = 0;
}

bool wf_stack_activate(struct wf_stack *stack, char *descriptor) {
    reclaim(stack);
    stack->written = descriptor;
    if (wf_unlikely(stack->left_pages > WF_FEW_FAULTS)) release_below(stack, stack->trim);
    begin_counting(stack);
    return stack->guard.size == stack->wanted_guard || set_guard(stack, stack->wanted_guard);
}

/* A crowd that ends should not pay a system call each for the faults that starting it took. So it
 * is only for a surplus that the pages go at once. */
void wf_stack_trim(struct wf_stack *stack, char *end, bool brief) {
    stack->trim = end;
    if (!brief) {
        end_counting(stack);
        if ((int32_t)(wf_faults_surplus() - stack->first_surplus) > WF_FEW_FAULTS)
            release_below(stack, end);
    }
    note_idle(stack);
    wf_store_release(&stack->state, WF_STACK_TRIMMED); /* pairs with the CAS in trim_idle */
}

/* Likewise. A small surplus is carried over, so that a stack cannot deepen a little at a time. */
void wf_stack_pass_on(struct wf_stack *stack, char *end) {
    end_counting(stack);
    int32_t surplus = (int32_t)(wf_faults_surplus() - stack->first_surplus);
    if (surplus > WF_FEW_FAULTS) release_below(stack, end);
    begin_counting(stack);
    if (surplus > 0 && surplus <= WF_FEW_FAULTS) stack->first_surplus -= (uint32_t)surplus;
}

/* The program's own mprotect must be able to change the guard. */
static void expose(struct wf_stack *stack, bool unmapping) {
    reclaim(stack);
    if (!stack->exposed && stack->guard.wanted != WF_GUARD_MARKER)
        wf_guard_set(&stack->guard, stack->base, stack->wanted_guard, WF_GUARD_PLAIN);
    stack->exposed = true;
    if (!unmapping) return;
    wf_guard_forget(&stack->guard);
    wf_store(&stack->state, WF_STACK_GONE);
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
        if (due) release_below(stack, stack->trim);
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
            unmap_chunk(chunk);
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

static struct wf_list collect_idle(bool all_due, bool *pending) {
    struct wf_list idle = {0};
    for (int i = 0; i < SIZE_CLASSES; i++) {
        struct size_class *class = wf_load_acquire(&pool.classes[i]);
        if (!class) break;
        struct wf_list all = wf_pool_drain(&class->free), recent = {0};
        for (struct wf_stack *stack; (stack = (struct wf_stack *)wf_list_pop(&all));) {
            bool due = all_due || has_idled(stack);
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

static void rest_slot(struct wf_stack *stack) {
    if (stack->written && wf_pages_release(stack->base, stack->size)) {
        stack->written = NULL;
        stack->left_pages = 0;
    }
    wf_guard_close(&stack->guard, stack->base, stack->size);
    struct wf_list one = {0};
    wf_list_push(&one, &stack->link);
    wf_pool_refill(&stack->chunk->class->free, &one);
}

static bool scavenge(bool all_due) {
    wf_lock(&pool.scavenger_lock, WF_RANK_SCAVENGER);
    bool pending = false;
    struct wf_list idle = collect_idle(all_due, &pending);
    pending |= sweep_chunks();
    for (struct wf_stack *stack; (stack = (struct wf_stack *)wf_list_pop(&idle));) {
        struct wf_stack_chunk *chunk = stack->chunk;
        if (!chunk->base) {
            if (--chunk->collected == 0) recycle_record(chunk);
        } else if (wf_load(&pool.stopped)) {
            unmap_slot(stack);
        } else {
            rest_slot(stack);
        }
    }
    wf_unlock(&pool.scavenger_lock, WF_RANK_SCAVENGER);
    return pending;
}

bool wf_stacks_scavenge(void) {
    wf_store_fenced(&wf_stacks_idle, false);
    wf_add(&pool.pass, 1);
    return scavenge(wf_load(&pool.stopped));
}

void wf_stacks_settle(void) {
    scavenge(true);
}

void wf_stacks_stop_pooling(void) {
    if (wf_swap(&pool.stopped, true)) return;
    wf_stacks_settle();
    wf_lock(&pool.lock, WF_RANK_GROW);
    for (int i = 0; i < SIZE_CLASSES && pool.classes[i]; i++) {
        struct wf_stack_chunk *chunk = pool.classes[i]->current;
        while (chunk && chunk->carved < chunk->capacity) unmap_slot(next_slot_locked(chunk));
    }
    wf_unlock(&pool.lock, WF_RANK_GROW);
}
