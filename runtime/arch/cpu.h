/* x86-64 instructions and facts that the rest of weft uses by name. */
#ifndef WF_ARCH_CPU_H
#define WF_ARCH_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WF_PAGE 4096UL
#define WF_CACHE_LINE 64
/* For variables that fast paths read: they are then reached without loading their address. */
#define WF_NEAR __attribute__((visibility("hidden")))
#define WF_RED_ZONE 128
#define WF_SYSCALL_LENGTH 2
#define WF_FLAGS_AT_REST 0x202
#define WF_USER_ADDRESS_BITS 47

/* What the processor offers. No writes after wf_cpu_probe. */
struct wf_cpu {
    bool avx, avx512, pkeys;
    bool tracks_use;        /* XGETBV 1 tells which register files are in use */
    uint64_t features;      /* XSAVE components, AMX tiles left out */
    uint64_t tile_features; /* the AMX tiles, which only some threads may touch */
    uint32_t xsave_size, xsave_size_with_tiles;
};
extern WF_NEAR struct wf_cpu wf_cpu;

/* Whether this task has asked for a fault at wf_cycles, or at the instruction that wf_cpu_probe
 * needs. */
bool wf_cpu_is_restricted(void);

/* Whether that request to arch_prctl changes state which a switch does not carry. */
bool wf_cpu_sets_task_mode(uint32_t request);

/* Fills in wf_cpu. Returns NULL, or why weft cannot run on this processor or thread. */
const char *wf_cpu_probe(unsigned long hwcap2);

static inline void wf_pause(void) {
    __asm__ volatile("pause" ::: "memory");
}

static inline uint64_t wf_cycles(void) {
    uint32_t low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return (uint64_t)high << 32 | low;
}

static inline uintptr_t wf_tls_base(void) {
    uintptr_t base;
    __asm__ volatile("rdfsbase %0" : "=r"(base));
    return base;
}

static inline void wf_set_tls_base(uintptr_t base) {
    __asm__ volatile("wrfsbase %0" ::"r"(base) : "memory");
}

static inline uintptr_t wf_gs_base(void) {
    uintptr_t base;
    __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

static inline void wf_set_gs_base(uintptr_t base) {
    __asm__ volatile("wrgsbase %0" ::"r"(base));
}

/* The start of a thread control block, as the x86-64 ABI and the stack protector fix it. */
struct wf_tcb {
    struct wf_tcb *self;
    uintptr_t unused[4];
    uintptr_t stack_guard;
};

/* Faults now, before any lock is taken, if the stack has no room for a trip through the
 * scheduler. */
static inline void wf_probe_stack(void) {
    __asm__ volatile("cmpb $0, -768(%%rsp)" ::: "cc");
}

/* Orders earlier stores before later loads. Cheaper than mfence. */
static inline void wf_fence(void) {
    __asm__ volatile("lock addl $0, -4(%%rsp)" ::: "memory", "cc");
}

#endif
