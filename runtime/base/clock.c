#include "runtime/base/clock.h"

/* Long enough for an error of 0.1%. */
#define CALIBRATION_NS (100 * WF_US)
/* A pair of readings further apart than this was interrupted. */
#define READING_CYCLES 2000
#define READING_TRIES 20
/* Stamps may be out by this, and a sixteenth of the time that has passed. */
#define TOLERANCE_NS (500 * WF_US)
/* More than any two CPUs' counters are ahead of each other. */
#define JUMP_NS (3600 * WF_SECOND)

int (*wf_fast_clock)(clockid_t, struct timespec *);
uint64_t wf_stamp_scale;
int64_t wf_stamp_offset;

struct reading {
    uint64_t cycles;
    int64_t ns;
};
static struct reading first;
static WF_STATE struct reading checked;

int64_t wf_clock(clockid_t clock) {
    struct timespec time = {0};
    int (*fast)(clockid_t, struct timespec *) = wf_load(&wf_fast_clock);
    if (fast)
        fast(clock, &time);
    else
        wf_sys(clock_gettime, clock, &time);
    return time.tv_sec * WF_SECOND + time.tv_nsec;
}

int64_t wf_task_cpu_time(int tid) {
    struct timespec time = {0};
    wf_sys(clock_gettime, wf_cpu_clock(tid, WF_CPU_CLOCK_THREAD | WF_CPU_CLOCK_SCHED), &time);
    return wf_nanoseconds(&time);
}

static struct reading read_both(void) {
    for (int tries = 1;; tries++) {
        struct reading reading = {wf_cycles(), 0};
        reading.ns = wf_now();
        if (wf_cycles() - reading.cycles < READING_CYCLES || tries == READING_TRIES) return reading;
    }
}

void wf_stamp_calibrate_begin(void) {
    first = read_both();
}

void wf_stamp_calibrate_end(void) {
    struct reading last;
    do last = read_both();
    while (last.ns - first.ns < CALIBRATION_NS);
    uint64_t ns = (uint64_t)(last.ns - first.ns), cycles = last.cycles - first.cycles;
    for (; ns >> 31; ns >>= 1) cycles >>= 1;
    wf_stamp_scale = (ns << 32) / (cycles | 1);
    wf_stamp_offset = 0;
}

int64_t wf_stamp_without_cycles(void) {
    return wf_now() + wf_load(&wf_stamp_offset);
}

void wf_stamps_distrust_cycles(int64_t latest) {
    if (!wf_load(&wf_stamp_scale)) return;
    struct timespec now = {0};
    wf_sys(clock_gettime, CLOCK_MONOTONIC, &now);
    int64_t offset = wf_max(latest, wf_stamp()) + JUMP_NS - wf_nanoseconds(&now);
    wf_cas(&wf_stamp_offset, &(int64_t){0}, offset | 1); /* the first to notice decides */
    wf_store_release(&wf_stamp_scale, 0);
}

void wf_stamps_check(void) {
    uint64_t scale = wf_load(&wf_stamp_scale);
    if (!scale) return;
    struct reading before = checked;
    checked = read_both();
    int64_t then = wf_cycles_to_stamp(before.cycles, scale), passed = checked.ns - before.ns;
    int64_t error = wf_cycles_to_stamp(checked.cycles, scale) - then - passed;
    if (before.ns && wf_max(error, -error) > TOLERANCE_NS + passed / 16)
        wf_stamps_distrust_cycles(then);
}
