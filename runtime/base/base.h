/* Small tools that every part of the library uses. */
#ifndef WF_BASE_BASE_H
#define WF_BASE_BASE_H

#include "runtime/arch/cpu.h"
#include "runtime/arch/syscall.h"

#define wf_likely(condition) __builtin_expect(!!(condition), 1)
#define wf_unlikely(condition) __builtin_expect(!!(condition), 0)
#define wf_count(array) (sizeof(array) / sizeof(array)[0])
#define wf_container(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define WF_OWN_LINE __attribute__((aligned(WF_CACHE_LINE)))
#define WF_ALWAYS_INLINE inline __attribute__((always_inline))
#define WF_NOINLINE __attribute__((noinline))

/* Marks a variable that describes this process's runtime. A fork child zeroes them all, and is
 * then as if weft had never woken. */
#define WF_STATE __attribute__((section("wf_state")))
void wf_state_clear(void);

/* Atomic access, with the order in the name; no suffix means relaxed. These are the builtins
 * behind <stdatomic.h>, because many of the words belong to glibc's or the program's types. */
#define wf_load(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define wf_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define wf_store(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELAXED)
#define wf_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* Read-modify-write operations are sequentially consistent, so each is also a full fence. They
 * return the old value; wf_cas returns whether it stored, and else updates *expected. */
#define wf_swap(pointer, value) __atomic_exchange_n(pointer, value, __ATOMIC_SEQ_CST)
#define wf_store_fenced(pointer, value) ((void)wf_swap(pointer, value))
#define wf_add(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_SEQ_CST)
#define wf_or(pointer, value) __atomic_fetch_or(pointer, value, __ATOMIC_SEQ_CST)
#define wf_and(pointer, value) __atomic_fetch_and(pointer, value, __ATOMIC_SEQ_CST)
#define wf_cas(pointer, expected, value)                                                           \
    __atomic_compare_exchange_n(pointer, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

/* Orders accesses against a signal handler on the same task. */
#define wf_compiler_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

static inline int64_t wf_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t wf_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* `unit` is a power of two. */
static inline uintptr_t wf_round_up(uintptr_t value, uintptr_t unit) {
    return (value + unit - 1) & -unit;
}

/* Spreads addresses over a table of 2^bits entries. */
static inline size_t wf_hash(uintptr_t key, unsigned bits) {
    return key * 0x9e3779b97f4a7c15UL >> (64 - bits);
}

/* An intrusive, singly linked first-in first-out list. All zeroes is empty. */
struct wf_link {
    struct wf_link *next;
};

struct wf_list {
    struct wf_link *head, *tail;
    uint32_t length; /* may be read without the list's lock, as a hint */
};

static inline void wf_list_push(struct wf_list *list, struct wf_link *link) {
    link->next = NULL;
    *(list->head ? &list->tail->next : &list->head) = link;
    list->tail = link;
    wf_store(&list->length, list->length + 1);
}

static inline void wf_list_push_front(struct wf_list *list, struct wf_link *link) {
    link->next = list->head;
    if (!list->head) list->tail = link;
    list->head = link;
    wf_store(&list->length, list->length + 1);
}

static inline struct wf_link *wf_list_pop(struct wf_list *list) {
    struct wf_link *link = list->head;
    if (!link) return NULL;
    list->head = link->next;
    wf_store(&list->length, list->length - 1);
    return link;
}

/* Moves all of `from` to the end of `list`. */
static inline void wf_list_append(struct wf_list *list, struct wf_list *from) {
    if (!from->head) return;
    *(list->head ? &list->tail->next : &list->head) = from->head;
    list->tail = from->tail;
    wf_store(&list->length, list->length + from->length);
    from->head = NULL;
    wf_store(&from->length, 0);
}

#endif
