/* Memory for weft itself, straight from the kernel. */
#ifndef WF_MEM_PAGES_H
#define WF_MEM_PAGES_H

#include "runtime/base/base.h"

#include <sys/mman.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#define MADV_GUARD_REMOVE 103
#endif

/* Zeroed pages, or NULL. MAP_STACK keeps huge pages out, so only what is touched costs memory. */
static inline void *wf_pages_map(size_t size) {
    long address = wf_sys(mmap, NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    return wf_failed(address) ? NULL : (void *)address;
}

static inline void wf_pages_unmap(void *address, size_t size) {
    wf_sys(munmap, address, size);
}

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

#endif
