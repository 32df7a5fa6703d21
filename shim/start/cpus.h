#ifndef WF_START_CPUS_H
#define WF_START_CPUS_H

/* The CPUs that this task may run on, capped by the quotas of its control groups. `root` stands
 * before /proc and /sys. */
unsigned wf_usable_cpus(const char *root);

#endif
