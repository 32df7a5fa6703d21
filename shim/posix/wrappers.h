/* Exported functions: for the few that weft must hear of before it wakes, or that it can make
 * quicker. Each goes on to the next library in the search order, which may wrap it too. */
#ifndef WF_POSIX_WRAPPERS_H
#define WF_POSIX_WRAPPERS_H

#include "shim/posix/interpose.h"

/* The first two fields are atomic, and `function` is written last. */
struct wf_next {
    void *function;
    bool is_libcs; /* so a short cut passes over no wrapper */
    const char *name, *version;
} __attribute__((aligned(32)));

void *wf_next_resolve(struct wf_next *next);

static inline void *wf_next_find(struct wf_next *next) {
    void *function = wf_load_acquire(&next->function);
    return wf_likely(function) ? function : wf_next_resolve(next);
}

/* Exports wf_FUNCTION as NAME. `version` is "@@" and the default version, or "@" and an old one. */
#define WF_EXPORT(function, name, version) __asm__(".symver wf_" #function ", " #name version)

/* Declares wf_FUNCTION and exports it, and makes WF_NEXT(NAME) the next library's. */
#define WF_WRAP(function, name, version)                                                           \
    WF_PUBLIC __typeof__(name) wf_##function;                                                      \
    WF_EXPORT(function, name, "@@" version);                                                       \
    static struct wf_next next_##name                                                              \
        __attribute__((section("wf_nexts"), used)) = {NULL, false, #name, version}
#define WF_NEXT(name) ((__typeof__(&name))wf_next_find(&next_##name))

#endif
