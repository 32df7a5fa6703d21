#include "runtime/mem/faults.h"

#include <sys/resource.h>

/* A count is good for so many times what it cost, which grows with the number of Ms. */
#define COST_SHARE 50
#define SHORTEST_NS (10 * WF_US)

WF_STATE struct wf_faults wf_faults;

void wf_faults_count_slow(int64_t now) {
    wf_store(&wf_faults.counted_at, now);
    struct rusage usage = {0};
    uint32_t count = wf_sys(getrusage, RUSAGE_SELF, &usage)
                         ? wf_load(&wf_faults.count) + WF_FEW_FAULTS + 1 /* assume the worst */
                         : (uint32_t)(usage.ru_minflt + usage.ru_majflt);
    wf_store(&wf_faults.count, count);
    wf_store(&wf_faults.surplus, count - wf_load(&wf_faults.expected));
    /* It rises slowly, since the task may only have lost its CPU. */
    int64_t good_for = wf_load(&wf_faults.good_for);
    good_for = wf_min(COST_SHARE * (wf_stamp() - now), good_for + good_for / 8);
    wf_store(&wf_faults.good_for, wf_max(good_for, SHORTEST_NS));
}
