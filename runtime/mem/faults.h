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

/* Atomic, and anyone may write them. The counts wrap. */
struct wf_faults {
    int64_t counted_at, good_for; /* a stamp, and nanoseconds */
    uint32_t counted;             /* by the kernel; it only rises */
    uint32_t assumed;             /* for the times when the kernel would not tell */
    uint32_t expected;            /* a few for each untouched stack that has been handed out */
    uint32_t expected_then;       /* at counted_at */
} WF_OWN_LINE;
extern WF_NEAR struct wf_faults wf_faults;

void wf_faults_count_slow(int64_t now);

/* Brings the count up to date, unless it nearly is. */
static inline void wf_faults_count(void) {
    int64_t now = wf_stamp();
    uint64_t age = (uint64_t)(now - wf_load_acquire(&wf_faults.counted_at));
    if (wf_unlikely(age >= (uint64_t)wf_load(&wf_faults.good_for))) wf_faults_count_slow(now);
}

static inline uint32_t wf_faults_seen(void) {
    return wf_load(&wf_faults.counted) + wf_load(&wf_faults.assumed);
}

/* Those that starting threads does not explain. */
static inline uint32_t wf_faults_surplus(void) {
    return wf_faults_seen() - wf_load(&wf_faults.expected_then);
}

#endif
