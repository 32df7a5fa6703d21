/* After mlockall(MCL_FUTURE), mmap locks what it maps, or fails at RLIMIT_MEMLOCK. But mremap keeps
 * a mapping's own flags. So weft has a seed, one page that is not locked, and from then on gets its
 * memory by copying and enlarging that. */
#include "runtime/mem/pages.h"

#define SHEET_ENTRIES (WF_PAGE / sizeof(struct wf_range) - 1)

/* An entry is taken by setting `start`, and counts while `end` lies above that. So the list is
 * whole at every instant, as a fork child needs. */
struct sheet {
    struct wf_range entries[SHEET_ENTRIES]; /* atomic */
    struct sheet *older;                    /* no writes once published */
};

/* Not WF_STATE: a fork child keeps the mappings. */
static struct sheet first_sheet, *newest = &first_sheet; /* atomic */

static WF_STATE void *seed;         /* atomic; set once */
static WF_STATE bool future_locked; /* atomic; never cleared */

static void *mapping_from(long result) {
    return wf_failed(result) ? NULL : (void *)result;
}

static void *grow_from(void *page, size_t size) {
    void *copy = mapping_from(
        wf_sys(mremap, page, WF_PAGE, WF_PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL));
    if (!copy) return NULL;
    void *grown = mapping_from(wf_sys(mremap, copy, WF_PAGE, size, MREMAP_MAYMOVE));
    if (grown && !wf_sys(mprotect, grown, size, WF_READ_WRITE)) return grown;
    wf_sys(munmap, grown ? grown : copy, grown ? size : WF_PAGE);
    return NULL;
}

static void *map_unlocked(size_t size) {
    if (!wf_load(&future_locked)) {
        void *address = mapping_from(wf_sys(mmap, NULL, size, WF_READ_WRITE, WF_MAP_FLAGS, -1, 0));
        if (!wf_load(&future_locked)) return address; /* or mlockall may have come in between */
        if (address) wf_sys(munmap, address, size);
    }
    return grow_from(wf_load(&seed), size);
}

struct wf_range *wf_pages_list(void *address, size_t size) {
    uintptr_t start = (uintptr_t)address;
    for (;;) {
        struct sheet *sheet = wf_load_acquire(&newest); /* pairs with the exchange below */
        for (struct wf_range *entry = sheet->entries; entry < sheet->entries + SHEET_ENTRIES;
             entry++) {
            uintptr_t seen = wf_load(&entry->start);
            bool stale = seen == start && wf_load(&entry->end) > start; /* unmapped by another */
            if (!stale && (seen || !wf_cas(&entry->start, &seen, start))) continue;
            wf_store_release(&entry->end, start + wf_round_up(size, WF_PAGE));
            return entry;
        }
        struct sheet *fresh = map_unlocked(WF_PAGE);
        if (!fresh) return NULL;
        fresh->entries[0] = (struct wf_range){(uintptr_t)fresh, (uintptr_t)fresh + WF_PAGE};
        fresh->older = sheet;
        if (!wf_cas(&newest, &sheet, fresh)) wf_sys(munmap, fresh, WF_PAGE);
    }
}

void wf_pages_drop(struct wf_range *entry) {
    wf_store(&entry->end, 0);
    wf_store_release(&entry->start, 0); /* pairs with the exchange in wf_pages_list */
}

#define EACH_ENTRY(entry)                                                                          \
    for (struct sheet *sheet = wf_load_acquire(&newest); sheet; sheet = sheet->older)              \
        for (struct wf_range * (entry) = sheet->entries; (entry) < sheet->entries + SHEET_ENTRIES; \
             (entry)++)

static void unlist(void *address) {
    uintptr_t start = (uintptr_t)address;
    EACH_ENTRY(entry) {
        if (wf_load(&entry->start) != start || wf_load(&entry->end) <= start) continue;
        wf_pages_drop(entry);
        return;
    }
}

void wf_pages_each(void (*visit)(struct wf_range range, void *argument), void *argument) {
    EACH_ENTRY(entry) {
        uintptr_t start = wf_load_acquire(&entry->start), end = wf_load_acquire(&entry->end);
        /* Had the entry changed hands meanwhile, the two would be of different ranges. */
        if (start && start < end && start == wf_load(&entry->start))
            visit((struct wf_range){start, end}, argument);
    }
}

bool wf_pages_any(void) {
    return wf_load(&first_sheet.entries[0].start);
}

/* The first seed also tells whether the program locked its future before weft woke, since locked
 * memory cannot be released. */
static bool plant_seed(void) {
    if (wf_likely(wf_load(&seed))) return true;
    void *none = NULL;
    void *page = mapping_from(wf_sys(mmap, NULL, WF_PAGE, PROT_NONE, WF_MAP_FLAGS, -1, 0));
    if (!page) return false;
    bool locked = wf_sys(madvise, page, WF_PAGE, MADV_DONTNEED) == -EINVAL;
    if (locked) wf_sys(munlock, page, WF_PAGE);
    if (wf_cas(&seed, &none, page))
        wf_pages_list(page, WF_PAGE);
    else
        wf_sys(munmap, page, WF_PAGE);
    if (locked) wf_store_fenced(&future_locked, true);
    return true;
}

void wf_pages_avoid_locking(void) {
    if (!plant_seed()) return;
    wf_sys(munlock, wf_load(&seed), WF_PAGE);
    wf_store_fenced(&future_locked, true);
}

bool wf_pages_future_is_locked(void) {
    return plant_seed() && wf_load(&future_locked);
}

void *wf_pages_map(size_t size) {
    void *address = plant_seed() ? map_unlocked(size) : NULL;
    if (!address || wf_pages_list(address, size)) return address;
    wf_sys(munmap, address, size);
    return NULL;
}

void wf_pages_unmap(void *address, size_t size) {
    unlist(address);
    wf_sys(munmap, address, size);
}

/* If listing fails, the range is merely taken for the program's. */
void *wf_pages_grow(void *address, size_t size, size_t larger) {
    unlist(address);
    void *grown = mapping_from(wf_sys(mremap, address, size, larger, MREMAP_MAYMOVE));
    wf_pages_list(grown ? grown : address, grown ? larger : size);
    return grown;
}
