/* Ms that wait for a page while they hold a P.
 *
 * A fault can come at any instruction, even in the middle of a queue operation, so the P cannot be
 * taken back as it is from a system call. sysmon adds Ps for the time being instead, to run the Gs
 * that wait. Only /proc tells which Ms are asleep, and opening it would take a descriptor from
 * under the program. So it goes by two other signs: an M that ignores requests, and major faults in
 * a process that gets less CPU time than its Ps could use. */
#ifndef WF_POLICY_STALLS_H
#define WF_POLICY_STALLS_H

#include "runtime/core/types.h"

/* For each tick of sysmon's, before p->seen_run changes. Returns whether it needs another. */
bool wf_cover_stalls(struct wf_m *sysmon, int64_t now);

#endif
