#include "runtime/core/state.h"

#include "runtime/base/text.h"

WF_STATE struct wf_sched wf_sched;

int wf_pid(void) {
    return wf_sched.pid;
}

unsigned wf_procs(void) {
    return wf_load(&wf_sched.asked_ps);
}

struct wf_g *wf_main_g(void) {
    return wf_sched.main;
}

struct wf_m *wf_leader(void) {
    return wf_sched.leader;
}

struct wf_m *wf_sysmon(void) {
    return wf_sched.sysmon;
}

long wf_counter(const char *name) {
    if (wf_equal(name, "global_locks")) return (long)wf_load(&wf_global_lock_count);
    long sum = 0;
#define WF_COUNTER(counter)                                                                        \
    if (wf_equal(name, #counter)) {                                                                \
        WF_EACH_M(m) sum += (long)wf_load(&m->count.counter);                                      \
        return sum;                                                                                \
    }
#include "runtime/core/counters.def"
#undef WF_COUNTER
    return -1;
}
