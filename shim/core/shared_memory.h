/* Which addresses lie in shared mappings. A futex there must go to the kernel; any other is
 * weft's, whatever flag the program passed. */
#ifndef WF_CORE_SHARED_MEMORY_H
#define WF_CORE_SHARED_MEMORY_H

#include "runtime/base/base.h"

/* Reads /proc/self/maps. False if it cannot. */
bool wf_shared_memory_init(void);

/* Takes no lock, so it may be called outside weft's critical sections. */
bool wf_is_shared(const void *address);

/* The end of the shared mapping that holds `address`, or 0. */
uintptr_t wf_shared_end(uintptr_t address);

/* False if there is no memory. A hole that cannot be recorded counts as shared, which is only slow.
 */
bool wf_shared_add(uintptr_t start, uintptr_t end);
void wf_shared_remove(uintptr_t start, uintptr_t end);

#endif
