/* Living under the program's seccomp filters, which weft's own calls meet too. One that such a
 * filter traps fails with ENOSYS. */
#include "runtime/sched/internal.h"

static WF_STATE bool m_was_missing; /* sysmon's */

void wf_expect_filter(struct wf_m *self, bool for_all) {
    wf_store(&wf_sched.filtered, true);
    if (!for_all || wf_swap(&wf_sched.all_filtered, true)) return;
    wf_company_join(self); /* going solo needs membarrier */
    for (unsigned made = 0; made < wf_ms_to_keep(); made++) {
        struct wf_m *m = wf_m_spawn_clean(self);
        if (m) wf_note_post(&m->note);
    }
}

/* It takes two, since another M's exec or exit_group also kills Ms, and sysmon a moment later. */
void wf_ms_call_roll(void) {
    bool missing = false;
    WF_EACH_M(m) missing |= !wf_load_acquire(&m->tid) && wf_load(&m->g);
    if (missing && m_was_missing) {
        wf_report("a seccomp filter has killed a thread, which ends the process");
        wf_die_of(SIGSYS);
    }
    m_was_missing = missing;
}
