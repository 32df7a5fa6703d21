/* mlockall, for the program's memory alone.
 *
 * The kernel refuses MCL_CURRENT if all that the process has mapped is more than RLIMIT_MEMLOCK,
 * and otherwise makes all of it resident. weft's reservations would fail the first and bloat the
 * second. So weft makes that check itself, without them, and locks the other mappings one by one.
 * MCL_FUTURE is the kernel's: runtime/mem/pages.c keeps weft's memory out of it. */
#ifndef WF_MEMORY_LOCKING_H
#define WF_MEMORY_LOCKING_H

/* mlockall while weft is asleep, and so has no gate. `next` is the next library's. */
int wf_lock_all_asleep(int flags, int (*next)(int));

#endif
