/* The guards of pooled stacks.
 *
 * A plain guard is a PROT_NONE mapping, as natively, so /proc/self/maps shows where each stack
 * lies and what can be read. But the kernel limits the number of mappings. So when a process has
 * about as many stacks as native threads could have, it becomes crowded, for good: its guards are
 * then markers in the page tables, and all stacks of a chunk make one mapping. */
#ifndef WF_MEM_GUARD_H
#define WF_MEM_GUARD_H

#include "runtime/base/lock.h"

enum wf_guard_kind {
    WF_GUARD_ANY,    /* whichever suits the process */
    WF_GUARD_PLAIN,  /* the program changes the stack's mapping itself */
    WF_GUARD_MARKER, /* glibc knows it to be one, and will change it as one */
};

/* The inaccessible start of a stack. The stack's holder sets it, and may read `size` and `wanted`
 * without the lock, since wf_guard_compact changes neither. */
struct wf_guard {
    struct wf_lock lock; /* guards the rest */
    uint32_t size;
    uint8_t wanted; /* enum wf_guard_kind */
    bool is_marker;
    bool counted; /* among the plain guards */
};

/* False, with the old guard still in place, if the kernel refuses. */
bool wf_guard_set(struct wf_guard *guard, char *base, size_t size, enum wf_guard_kind kind);

/* Makes a whole free stack inaccessible, so that it needs no mappings of its own. */
void wf_guard_close(struct wf_guard *guard, char *base, size_t size);

/* Call it before the stack is unmapped or mapped afresh. */
void wf_guard_forget(struct wf_guard *guard);

/* Whether another plain guard would leave too few mappings for the rest of the process. */
bool wf_guards_are_many(void);

/* Makes the process crowded. The one caller who gets true then compacts each guard. */
bool wf_guards_crowd(void);
bool wf_guards_are_crowded(void);
void wf_guard_compact(struct wf_guard *guard, char *base);

#endif
