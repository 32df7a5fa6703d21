/* Plain system call wrappers that are worth standing in for. */
#include "shim/core/calls.h"
#include "shim/posix/interpose.h"
#include "shim/start/wake.h"

#include <stdarg.h>
#include <sys/prctl.h>

WF_INTERPOSE_AS(libc_syscall, syscall, "GLIBC_2.2.5");
WF_INTERPOSE(prctl, "GLIBC_2.2.5");
WF_INTERPOSE(clock_gettime, "GLIBC_2.17");
WF_EXPORT(clock_gettime, clock_gettime, "@GLIBC_2.2.5");

static inline long through_gate(struct wf_g *g, const struct wf_call *call) {
    const long *a = call->arg;
    long result = wf_gate_call(call->nr, a[0], a[1], a[2], a[3], a[4], a[5], &g->frame);
    if (wf_likely(!wf_failed(result))) return result;
    errno = (int)-result;
    return -1;
}

/* Rust and C++20 reach their futexes through this. A call needs no vector registers saved. */
long wf_libc_syscall(long nr, ...) {
    va_list list;
    va_start(list, nr);
    struct wf_call call;
    call.nr = nr;
#pragma GCC unroll 6
    for (size_t i = 0; i < wf_count(call.arg); i++) call.arg[i] = va_arg(list, long);
    va_end(list);
    struct wf_g *g = wf_current();
    if (wf_likely(g && nr == SYS_futex)) return through_gate(g, &call);
    if (!wf_awake() && wf_installs_filter(&call)) wf_note_own_filter();
    const long *a = call.arg;
    return WF_REAL(syscall)(nr, a[0], a[1], a[2], a[3], a[4], a[5]);
}

int wf_prctl(int option, ...) {
    va_list list;
    va_start(list, option);
    struct wf_call call = {SYS_prctl, {option}};
    for (size_t i = 1; i < 5; i++) call.arg[i] = va_arg(list, long);
    va_end(list);
    if (!wf_awake() && wf_installs_filter(&call)) wf_note_own_filter();
    return WF_REAL(prctl)(option, call.arg[1], call.arg[2], call.arg[3], call.arg[4]);
}

/* For a CPU clock the vDSO makes a system call, and the vDSO cannot be rewritten. */
int wf_clock_gettime(clockid_t clock, struct timespec *time) {
    bool in_kernel = clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID ||
                     clock == CLOCK_PROCESS_CPUTIME_ID || !wf_load(&wf_fast_clock);
    if (wf_likely(!in_kernel) || !wf_current()) return WF_REAL(clock_gettime)(clock, time);
    return (int)through_gate(wf_current(),
                             &(struct wf_call){SYS_clock_gettime, {clock, (long)time}});
}
