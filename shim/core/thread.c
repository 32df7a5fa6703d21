#include "shim/core/thread.h"

#include "runtime/core/current.h"
#include "runtime/park/bind.h"
#include "runtime/task/kick.h"

#include <sys/prctl.h>

WF_STATE struct wf_process wf_process;

struct wf_thread *wf_thread_by_tid(struct wf_thread *caller, long tid) {
    if (!tid) return caller;
    struct wf_g *g = wf_g_find(tid);
    /* glibc passes on a real tid while its thread is busy with a process-shared lock. */
    return wf_thread_of(g || wf_is_virtual_tid(tid) ? g : wf_g_bound_to(tid));
}

int wf_thread_task(struct wf_thread *thread) {
    struct wf_m *m = wf_load(&thread->g.bound);
    if (!m) m = thread == wf_main_thread() ? wf_leader() : wf_sysmon();
    return wf_load(&m->tid);
}

static long name_task(void *name) {
    return wf_sys(prctl, PR_SET_NAME, name);
}

void wf_thread_rename(struct wf_thread *caller, struct wf_thread *thread, const char *name,
                      size_t length) {
    char padded[WF_NAME_SIZE] = {0};
    for (size_t i = 0; i < length && i < WF_NAME_SIZE - 1 && name[i]; i++) padded[i] = name[i];
    __builtin_memcpy(thread->name, padded, sizeof padded);
    /* The main thread's name is the process's, which ps and pgrep must see. */
    if (thread == caller && wf_on_own_m(&thread->g))
        name_task(padded);
    else if (thread == wf_main_thread())
        wf_m_call(caller->g.m, wf_leader(), name_task, padded);
}
