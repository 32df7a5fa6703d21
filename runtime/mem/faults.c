#include "runtime/mem/faults.h"

#include <sys/resource.h>

/* A count is good for so many times what it cost, which grows with the number of Ms. */
#define COST_SHARE 50
#define SHORTEST_NS (10 * WF_US)
/* A count that lies further behind the latest than this has wrapped, and is ahead. */
#define MOST_OVERTAKEN (1U << 20)

WF_STATE struct wf_faults wf_faults;

/* The time is published last. A thread that ends meanwhile counts for itself, and so never takes
 * an old count for a new one. */
void wf_faults_count_slow(int64_t now) {
    struct rusage usage = {0};
    if (wf_sys(getrusage, RUSAGE_SELF, &usage)) {
        wf_add(&wf_faults.assumed, WF_FEW_FAULTS + 1);
    } else {
        uint32_t count = (uint32_t)(usage.ru_minflt + usage.ru_majflt);
        uint32_t seen = wf_load(&wf_faults.counted);
        while (seen - count > MOST_OVERTAKEN && !wf_cas(&wf_faults.counted, &seen, count)) continue;
    }
    wf_store(&wf_faults.expected_then, wf_load(&wf_faults.expected));
    wf_store_release(&wf_faults.counted_at, now); /* pairs with the load in wf_faults_count */
    /* It rises slowly, since the task may only have lost its CPU. */
    int64_t good_for = wf_load(&wf_faults.good_for);
    good_for = wf_min(COST_SHARE * (wf_stamp() - now), good_for + good_for / 8);
    wf_store(&wf_faults.good_for, wf_max(good_for, SHORTEST_NS));
}
