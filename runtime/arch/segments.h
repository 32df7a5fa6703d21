/* Segment selectors, for the few programs that run 32-bit code or load their own, as Wine does.
 *
 * A frame holds CS and SS. A switch does not carry the other four, so a G that is seen to use them
 * takes them to an M of its own. */
#ifndef WF_ARCH_SEGMENTS_H
#define WF_ARCH_SEGMENTS_H

#include "runtime/arch/cpu.h"

#define WF_USER_CS 0x33
#define WF_USER_SS 0x2b

struct wf_selectors {
    uint32_t ds, es, fs, gs;
};

static inline struct wf_selectors wf_selectors_get(void) {
    struct wf_selectors now;
    __asm__ volatile("mov %%ds, %0; mov %%es, %1; mov %%fs, %2; mov %%gs, %3"
                     : "=r"(now.ds), "=r"(now.es), "=r"(now.fs), "=r"(now.gs));
    return now;
}

static inline bool wf_selectors_in_use(void) {
    struct wf_selectors now = wf_selectors_get();
    return now.ds | now.es | now.fs | now.gs;
}

/* Keeps the FS and GS bases, which loading a selector would replace. */
static inline void wf_selectors_set(struct wf_selectors to) {
    uintptr_t base;
    __asm__ volatile("mov %0, %%ds; mov %1, %%es" ::"r"(to.ds), "r"(to.es));
    __asm__ volatile("rdgsbase %0; mov %1, %%gs; wrgsbase %0" : "=&r"(base) : "r"(to.gs));
    if (to.fs != wf_selectors_get().fs)
        __asm__ volatile("rdfsbase %0; mov %1, %%fs; wrfsbase %0" : "=&r"(base) : "r"(to.fs));
}

/* Whether that call through int $0x80 gives the calling task a segment: set_thread_area. */
static inline bool wf_compat_call_makes_segment(int nr) {
    return nr == 243;
}

#endif
