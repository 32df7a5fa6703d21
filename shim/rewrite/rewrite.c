/* Other Ms go on running while text changes. An instruction first becomes a two-byte jump to
 * itself, then gets the rest of its new bytes, then the first two, with every core made to
 * refetch in between. So no core runs a mixture of old and new, and no world has to be stopped.
 *
 * All of this outlives a fork, as the rewritten text does. */
#include "shim/rewrite/rewrite.h"

#include "runtime/arch/vectors.h"
#include "runtime/mem/pages.h"
#include "shim/rewrite/function.h"
#include "shim/rewrite/plan.h"
#include "shim/rewrite/text.h"

#include <linux/membarrier.h>

#define SITE_BITS 12
#define ARENA_SIZE (64 * 1024UL)
#define ARENAS 64
#define ARENA_SEARCH_STEP (1UL << 20)
#define REACH (1L << 30)
#define ORIGINS 65536
#define JUMP_TO_SELF 0xfeeb

struct arena {
    uintptr_t start;
    size_t used;
};

/* Mapped at the first trap. Guarded by `lock`; readers of origins check origin_count. */
struct rewriter {
    uint32_t traps[1 << SITE_BITS]; /* by the hash of the site */
    struct arena arenas[ARENAS];
    uint32_t arena_count;
    uint32_t origin_count; /* atomic */
    uint8_t trampoline[WF_TRAMPOLINE_BYTES];
    struct wf_origin origins[ORIGINS];
    struct wf_plan plan;
};

static struct wf_lock lock;
static struct rewriter *rewriter; /* atomic */

/* Lies beside the libraries that were loaded at the start, whatever has been mapped since. */
static char first_arena[ARENA_SIZE] __attribute__((aligned(WF_PAGE)));

static bool within_reach(uintptr_t a, uintptr_t b) {
    return (intptr_t)(a - b) < REACH && (intptr_t)(b - a) < REACH;
}

/* Downwards, since the heap grows up from a program's end. */
static uintptr_t map_arena_near(uintptr_t site) {
    uintptr_t own = (uintptr_t)first_arena;
    bool own_used = false;
    for (uint32_t i = 0; i < rewriter->arena_count; i++)
        own_used |= rewriter->arenas[i].start == own;
    if (!own_used && within_reach(own, site))
        return wf_sys(mprotect, own, ARENA_SIZE, PROT_READ | PROT_EXEC) ? 0 : own;
    for (uintptr_t at = site & -ARENA_SEARCH_STEP;
         at >= ARENA_SEARCH_STEP && within_reach(at, site); at -= ARENA_SEARCH_STEP) {
        long result = wf_sys(mmap, at - ARENA_SIZE, ARENA_SIZE, PROT_READ | PROT_EXEC,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        if (result != -EEXIST) return wf_failed(result) ? 0 : (uintptr_t)result;
    }
    return 0;
}

static struct arena *arena_near(uintptr_t site, size_t size) {
    struct arena *arena = rewriter->arenas;
    for (; arena < rewriter->arenas + rewriter->arena_count; arena++)
        if (within_reach(arena->start, site) && arena->used + size <= ARENA_SIZE) return arena;
    if (rewriter->arena_count == ARENAS || !(arena->start = map_arena_near(site))) return NULL;
    rewriter->arena_count++;
    return arena;
}

static bool refetch_everywhere(void) {
    return !wf_sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
}

static void replace_instructions(const struct wf_plan *plan, uintptr_t trampoline) {
    for (int step = 0; step < 3; step++) {
        for (uint32_t i = 0; i < plan->count; i++) {
            const struct wf_instruction *in = &plan->instructions[i];
            if (!in->replaced && !in->detour) continue;
            if (in->detour && !step) /* nothing runs there yet */
                wf_plan_detour_jump(plan, in, trampoline, (uint8_t *)wf_detour_address(plan, in));
            uint8_t *at = (uint8_t *)(plan->address + in->offset), jump[WF_LONGEST_INSTRUCTION];
            wf_plan_replacement(plan, in, trampoline, jump);
            if (step == 1)
                __builtin_memcpy(at + 2, jump + 2, in->length - 2U);
            else
                *(volatile uint16_t *)at = step ? (uint16_t)(jump[0] | jump[1] << 8) : JUMP_TO_SELF;
        }
        if (step < 2) refetch_everywhere();
    }
}

static bool rewrite_locked(uintptr_t site) {
    struct wf_plan *plan = &rewriter->plan;
    struct wf_extent code;
    if (!wf_code_around(site, &code) ||
        !wf_plan_function(plan, (const uint8_t *)code.start, code.end - code.start, code.start) ||
        !wf_plan_covers(plan, site) || rewriter->origin_count + 3 * plan->copies > ORIGINS)
        return false;
    struct arena *arena = arena_near(site, plan->trampoline_size);
    if (!arena) return false;
    uintptr_t trampoline = arena->start + arena->used;
    size_t origins = wf_plan_emit(plan, rewriter->trampoline, trampoline, (uintptr_t)wf_gate_entry,
                                  &rewriter->origins[rewriter->origin_count]);
    struct wf_window window;
    if (!origins || !wf_text_write(trampoline, rewriter->trampoline, plan->trampoline_size) ||
        !refetch_everywhere() || !wf_window_open(&window, code.start, code.end))
        return false;
    arena->used += wf_round_up(plan->trampoline_size, 16);
    wf_store_release(&rewriter->origin_count, rewriter->origin_count + (uint32_t)origins);
    replace_instructions(plan, trampoline);
    wf_window_close(&window);
    return true;
}

/* A site that goes on trapping is tried again ever more rarely: its object may be a new one. */
static bool is_due_locked(uintptr_t site) {
    uint32_t traps = ++rewriter->traps[wf_hash(site, SITE_BITS)];
    return traps >= 2 && !(traps & (traps - 1));
}

void wf_rewrite_note_trap(struct wf_g *g, uintptr_t site) {
    wf_lock(&lock, WF_RANK_REWRITE);
    if (wf_pages_ensure((void **)&rewriter, sizeof *rewriter) && is_due_locked(site)) {
        wf_vectors_save(&g->frame); /* Zydis uses them */
        g->m->count.rewrites += rewrite_locked(site);
    }
    wf_unlock(&lock, WF_RANK_REWRITE);
}

/* A detour lies in its object's own text, and another object may have taken that place since. */
static bool is_stale(const struct wf_origin *origin) {
    intptr_t distance = (intptr_t)(origin->copy - origin->original) - WF_SHORT_JUMP_LENGTH;
    const int8_t *jump = (const int8_t *)origin->original;
    return distance == (int8_t)distance &&
           (jump[0] != (int8_t)WF_OPCODE_SHORT_JUMP || jump[1] != distance);
}

uintptr_t wf_original_pc(uintptr_t pc) {
    const struct rewriter *r = wf_load_acquire(&rewriter);
    for (uint32_t i = r ? wf_load_acquire(&r->origin_count) : 0; i--;)
        if (r->origins[i].copy == pc && !is_stale(&r->origins[i])) return r->origins[i].original;
    return pc;
}

void wf_rewrite_pause(void) {
    wf_lock(&lock, WF_RANK_REWRITE);
}

void wf_rewrite_resume(void) {
    wf_unlock(&lock, WF_RANK_REWRITE);
}

void wf_rewrite_init(void) {
    static const uint8_t sample[32] = {0xb8, 0x27, 0, 0, 0, 0x0f, 0x05, 0xc3};
    wf_find_boundary(sample, sizeof sample, sizeof sample);
}
