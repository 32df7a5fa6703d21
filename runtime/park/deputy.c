#include "runtime/park/deputy.h"

#include "runtime/core/state.h"
#include "runtime/task/machine.h"
#include "runtime/task/stand_in.h"

#include <sched.h>
#include <sys/resource.h>

/* So much nicer, a task gets a ninth of the CPU time, and waits some 30 ms for its turn. */
#define LOWLY_NICENESS 10

struct request {
    wf_waker *wake;
    uintptr_t key;
    int limit, result;
    uint32_t detail;
    struct wf_note done;
    struct request *next;
};

static WF_STATE struct {
    struct wf_m *m;           /* atomic */
    struct request *requests; /* atomic */
    struct wf_note asked;
    struct wf_errand errand;
} deputy;

/* Each asker is at work while it waits, so no M is solo. */
static long serve(void *m) {
    for (;; wf_note_sleep(&deputy.asked, WF_NEVER))
        for (struct request *r = wf_swap(&deputy.requests, NULL), *next; r; r = next) {
            next = r->next;
            r->result = r->wake(m, r->key, r->limit, r->detail);
            wf_note_post(&r->done);
        }
    return 0;
}

/* False if the kernel refuses a task. */
static bool appoint_deputy(struct wf_m *self) {
    if (wf_load(&deputy.m)) return true;
    struct wf_m *m = wf_m_take_clean(self), *none = NULL;
    if (!m) return false;
    if (!wf_cas(&deputy.m, &none, m)) {
        wf_m_retire(m);
        return true;
    }
    deputy.errand = (struct wf_errand){serve, m, 0};
    wf_store(&m->dedicated, true);
    wf_store_release(&m->errand, &deputy.errand);
    wf_note_post(&m->note);
    return true;
}

/* Higher is nicer. */
static long niceness(int task) {
    bool idle = (wf_sys(sched_getscheduler, task) & ~SCHED_RESET_ON_FORK) == SCHED_IDLE;
    return idle ? 2L * PRIO_MAX : PRIO_MAX - wf_sys(getpriority, PRIO_PROCESS, task);
}

void wf_review_priority(struct wf_m *self, struct wf_m *m) {
    bool low = niceness(wf_load(&m->tid)) - niceness(wf_sched.sysmon->tid) >= LOWLY_NICENESS;
    wf_store(&m->lowly, low && appoint_deputy(self));
}

int wf_via_deputy(wf_waker *wake, uintptr_t key, int limit, uint32_t detail) {
    struct request request = {wake, key, limit, .detail = detail};
    request.next = wf_load(&deputy.requests);
    while (!wf_cas(&deputy.requests, &request.next, &request)) continue;
    wf_note_post(&deputy.asked);
    wf_note_sleep(&request.done, WF_NEVER);
    return request.result;
}
