/* The process's page faults, as a bound on how far any stack can have grown.
 *
 * Asking the kernel about a stack, or simply releasing it, costs several times a short thread's
 * life. A canary misses a frame that is written only here and there. But each page that becomes
 * resident is a fault, and one reading of their count serves all threads that end at about the same
 * time. Faults are slow, so a count that is a little old misses few. */
#ifndef WF_MEM_FAULTS_H
#define WF_MEM_FAULTS_H

#include "runtime/base/clock.h"

/* So many pages of a dead thread's stack are not worth a system call. */
#define WF_FEW_FAULTS 8

/* Atomic hints, which anyone may write. */
struct wf_faults {
    int64_t counted_at, good_for; /* a stamp, and nanoseconds */
    uint32_t count;               /* it wraps, like the next two */
    uint32_t expected;            /* a few for each untouched stack that has been handed out */
    uint32_t surplus;             /* count less expected, when it was counted */
} WF_OWN_LINE;
extern WF_NEAR struct wf_faults wf_faults;

void wf_faults_count_slow(int64_t now);

/* Brings the count up to date, unless it nearly is. */
static inline void wf_faults_count(void) {
    int64_t now = wf_stamp();
    uint64_t age = (uint64_t)(now - wf_load(&wf_faults.counted_at));
    if (wf_unlikely(age >= (uint64_t)wf_load(&wf_faults.good_for))) wf_faults_count_slow(now);
}

#endif
