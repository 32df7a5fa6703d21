/* Memory for weft itself, straight from the kernel.
 *
 * It is no part of the program's: it is listed, so that mlockall can leave it out, and it stays
 * unlocked when the program locks all future mappings. Nothing here takes a lock. */
#ifndef WF_MEM_PAGES_H
#define WF_MEM_PAGES_H

#include "runtime/base/base.h"

#include <sys/mman.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#define MADV_GUARD_REMOVE 103
#endif

/* MAP_STACK keeps huge pages out, so only what is touched costs memory. */
#define WF_MAP_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK)
#define WF_READ_WRITE (PROT_READ | PROT_WRITE)

struct wf_range {
    uintptr_t start, end;
};

/* Zeroed pages, or NULL. */
void *wf_pages_map(size_t size);
void wf_pages_unmap(void *address, size_t size);

/* Enlarges what wf_pages_map gave, and may move it. NULL, with no change, if there is no memory. */
void *wf_pages_grow(void *address, size_t size, size_t larger);

/* Gives the memory back and keeps the addresses, which then read as zero. */
static inline bool wf_pages_release(void *address, size_t size) {
    return wf_sys(madvise, address, size, MADV_DONTNEED) == 0;
}

/* The table at *slot, which is mapped now if it was NULL. NULL if there is no memory. */
static inline void *wf_pages_ensure(void **slot, size_t size) {
    void *table = wf_load_acquire(slot); /* pairs with the compare-and-swap below */
    if (wf_likely(table)) return table;
    void *fresh = wf_pages_map(size);
    if (!fresh || wf_cas(slot, &table, fresh)) return fresh;
    wf_pages_unmap(fresh, size);
    return table;
}

/* Lists a range that the caller has mapped itself, or returns NULL. The caller may raise the
 * entry's `start`, atomically, and drops the entry before it unmaps the range. */
struct wf_range *wf_pages_list(void *address, size_t size);
void wf_pages_drop(struct wf_range *entry);

/* Visits every listed range. In a fork child, that includes those of the parent's runtime. */
void wf_pages_each(void (*visit)(struct wf_range range, void *argument), void *argument);
bool wf_pages_any(void);

/* Call it before mlockall(MCL_FUTURE), and after a real mlockall(MCL_CURRENT). */
void wf_pages_avoid_locking(void);

/* Whether the program may have asked for all future mappings to be locked. */
bool wf_pages_future_is_locked(void);

#endif
