/* The stacks on which the gate's code runs.
 *
 * A G has one while it runs or is parked inside the gate. Each G and each M adds one to the pool
 * when it is made, so taking one cannot fail; but the pool hands out used ones first, so most are
 * never touched. */
#ifndef WF_MEM_GATE_STACK_H
#define WF_MEM_GATE_STACK_H

#include "runtime/base/base.h"

/* Adds `count` stacks to the pool. False if there is no memory. */
bool wf_gate_stacks_reserve(unsigned count);

/* A stack is named by its origin: see layout.h. */
char *wf_gate_stack_get(unsigned shard);
void wf_gate_stack_put(unsigned shard, char *origin);

/* Gives the memory of pooled stacks back to the kernel. For sysmon. */
void wf_gate_stacks_scavenge(void);

#endif
