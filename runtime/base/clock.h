/* Time, in signed nanoseconds.
 *
 * Deadlines are on the monotonic clock (wf_now). The scheduler measures short intervals with
 * wf_stamp, which costs half as much but drifts, so the two are never compared.
 *
 * Stamps come from the cycle counter only while that is steady and the same on every CPU. The
 * kernel says when it is not, by making the vDSO's clock fall back to a system call, and sysmon
 * compares the two clocks as well. From then on stamps come from the monotonic clock. They jump
 * ahead at that moment, so that no stored stamp lies in the future and everything falls due. */
#ifndef WF_BASE_CLOCK_H
#define WF_BASE_CLOCK_H

#include "runtime/base/base.h"

#include <time.h>

#define WF_US 1000L
#define WF_MS 1000000L
#define WF_SECOND 1000000000L
#define WF_NEVER INT64_MAX

/* A clock_gettime that needs no system call and no TLS, or NULL. It may trap after all, so it is
 * set only once SIGSYS is handled, and no clock is read while that is blocked. Atomic. */
extern int (*wf_fast_clock)(clockid_t, struct timespec *);

/* Both atomic. */
extern WF_NEAR uint64_t wf_stamp_scale; /* nanoseconds per cycle, times 2^32; 0 if not to be used */
extern int64_t wf_stamp_offset;         /* and then what to add to the monotonic clock */

__attribute__((cold)) int64_t wf_stamp_without_cycles(void);

/* Gives the cycle counter up for good. `latest` is a stamp that was once right, or 0. Safe in a
 * signal handler. */
void wf_stamps_distrust_cycles(int64_t latest);

/* Does that if stamps have strayed from the monotonic clock since the last call. For one task. */
void wf_stamps_check(void);

/* Calibration runs from the first call to the second, so do other set-up between them. */
void wf_stamp_calibrate_begin(void);
void wf_stamp_calibrate_end(void);

/* CLOCK_MONOTONIC or CLOCK_REALTIME. Not for signal handlers. */
int64_t wf_clock(clockid_t clock);

/* The CPU time of the kernel task `tid`, or 0 if it has gone. */
int64_t wf_task_cpu_time(int tid);

static inline int64_t wf_now(void) {
    return wf_clock(CLOCK_MONOTONIC);
}

static inline int64_t wf_cycles_to_stamp(uint64_t cycles, uint64_t scale) {
    return (int64_t)((unsigned __int128)cycles * scale >> 32);
}

static inline int64_t wf_stamp(void) {
    uint64_t scale = wf_load_acquire(&wf_stamp_scale); /* pairs with the store of 0 */
    return wf_likely(scale) ? wf_cycles_to_stamp(wf_cycles(), scale) : wf_stamp_without_cycles();
}

static inline void wf_spin_for(int64_t ns) {
    for (int64_t until = wf_stamp() + ns; wf_stamp() < until;) wf_pause();
}

static inline int64_t wf_time_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? WF_NEVER : sum;
}

static inline bool wf_timespec_valid(const struct timespec *time) {
    return time->tv_sec >= 0 && (unsigned long)time->tv_nsec < WF_SECOND;
}

/* A valid timespec, saturating at WF_NEVER. */
static inline int64_t wf_nanoseconds(const struct timespec *time) {
    if (time->tv_sec >= WF_NEVER / WF_SECOND) return WF_NEVER;
    return time->tv_sec * WF_SECOND + time->tv_nsec;
}

static inline struct timespec wf_timespec(int64_t ns) {
    return (struct timespec){ns / WF_SECOND, ns % WF_SECOND};
}

/* The end of a wait. One on the real-time clock follows changes to that clock. */
struct wf_deadline {
    int64_t at;
    bool realtime;
};
#define WF_NO_DEADLINE ((struct wf_deadline){WF_NEVER, false})

static inline struct wf_deadline wf_deadline_after(int64_t ns) {
    return (struct wf_deadline){ns == WF_NEVER ? ns : wf_time_add(wf_now(), ns), false};
}

/* Time left, never negative. */
static inline int64_t wf_deadline_left(struct wf_deadline deadline) {
    if (deadline.at == WF_NEVER) return WF_NEVER;
    return wf_max(0, deadline.at - wf_clock(deadline.realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC));
}

/* The kernel's encoding of CPU clocks: the id, a per-thread bit, and two bits of kind. */
#define WF_CPU_CLOCK_THREAD 4
#define WF_CPU_CLOCK_SCHED 2

static inline bool wf_is_thread_clock(clockid_t clock) {
    return clock == CLOCK_THREAD_CPUTIME_ID ||
           (clock < 0 && clock & WF_CPU_CLOCK_THREAD && (clock & 3) != 3);
}

static inline bool wf_is_cpu_clock(clockid_t clock) {
    return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID ||
           (clock < 0 && (clock & 3) != 3);
}

static inline clockid_t wf_cpu_clock(int id, int low_bits) {
    return (clockid_t)(~(unsigned)id << 3) | low_bits;
}

#endif
