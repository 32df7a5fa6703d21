#include "runtime/task/aside.h"

#include "runtime/base/signals.h"
#include "runtime/core/tuning.h"
#include "runtime/task/machine.h"

#include <linux/close_range.h>
#include <linux/futex.h>
#include <sched.h>

struct aside {
    char stack[8192];
    void (*function)(void *);
    void *argument;
    int64_t cpu_time;
    int tid; /* the kernel sets it, and clears it when the task has ended */
};

static void run(void *argument) {
    struct aside *aside = argument;
    if (!wf_sys(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE)) aside->function(aside->argument);
    aside->cpu_time = wf_task_cpu_time(0);
    for (;;) wf_sys(exit, 0);
}

int64_t wf_aside(void (*function)(void *), void *argument) {
    struct aside aside;
    aside.function = function, aside.argument = argument;
    aside.cpu_time = WF_MIN_RUN_NS; /* about what a refusal costs */
    aside.tid = 0;
    char *top = aside.stack + sizeof aside.stack;
    struct wf_call call = {
        SYS_clone,
        {WF_M_CLONE_FLAGS, (long)top, (long)&aside.tid, (long)&aside.tid, (long)wf_tls_base()}};
    uint64_t mask = wf_set_task_mask(~0UL);
    wf_syscall_clone(&call, top, run, &aside);
    wf_set_task_mask(mask);
    for (int tid; (tid = wf_load_acquire(&aside.tid));)
        wf_sys(futex, &aside.tid, FUTEX_WAIT, tid, NULL);
    return aside.cpu_time;
}
