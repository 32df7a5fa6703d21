#include "shim/posix/wrappers.h"

#include "shim/core/arguments.h"
#include "shim/memory/locking.h"
#include "shim/seccomp/filter.h"
#include "shim/start/wake.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <threads.h>

WF_WRAP(pthread_create, pthread_create, "GLIBC_2.34");
WF_EXPORT(pthread_create, pthread_create, "@GLIBC_2.2.5");
WF_WRAP(thrd_create, thrd_create, "GLIBC_2.34");
WF_EXPORT(thrd_create, thrd_create, "@GLIBC_2.28");
WF_WRAP(clock_gettime, clock_gettime, "GLIBC_2.17");
WF_EXPORT(clock_gettime, clock_gettime, "@GLIBC_2.2.5");
WF_WRAP(libc_syscall, syscall, "GLIBC_2.2.5");
WF_WRAP(mlockall, mlockall, "GLIBC_2.2.5");
WF_WRAP(prctl, prctl, "GLIBC_2.2.5");

#pragma GCC visibility push(hidden)
extern struct wf_next __start_wf_nexts[], __stop_wf_nexts[];
#pragma GCC visibility pop

void *wf_next_resolve(struct wf_next *next) {
    void *in_libc = wf_in_libc(next->name, next->version), *found = dlsym(RTLD_NEXT, next->name);
    if (!found) found = in_libc; /* weft comes after libc */
    wf_store(&next->is_libcs, found == in_libc);
    wf_store_release(&next->function, found);
    return found;
}

/* dlsym is not safe in a signal handler, and would clear the program's dlerror, so it is called
 * now. Only a call that comes before this constructor resolves its own function. */
__attribute__((constructor)) static void construct(int argc, char **argv, char **environment) {
    (void)argc, (void)argv;
    wf_start(environment);
    for (struct wf_next *next = __start_wf_nexts; next < __stop_wf_nexts; next++)
        wf_next_resolve(next);
}

int wf_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                      void *argument) {
    wf_before_create();
    return WF_NEXT(pthread_create)(thread, attributes, run, argument);
}

int wf_thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    wf_before_create();
    return WF_NEXT(thrd_create)(thread, run, argument);
}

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
    if (wf_likely(g && nr == SYS_futex && wf_load(&next_syscall.is_libcs)))
        return through_gate(g, &call);
    if (!wf_awake() && wf_installs_filter(&call)) wf_note_own_filter();
    const long *a = call.arg;
    return WF_NEXT(syscall)(nr, a[0], a[1], a[2], a[3], a[4], a[5]);
}

int wf_prctl(int option, ...) {
    va_list list;
    va_start(list, option);
    struct wf_call call = {SYS_prctl, {option}};
    for (size_t i = 1; i < 5; i++) call.arg[i] = va_arg(list, long);
    va_end(list);
    if (!wf_awake() && wf_installs_filter(&call)) wf_note_own_filter();
    return WF_NEXT(prctl)(option, call.arg[1], call.arg[2], call.arg[3], call.arg[4]);
}

/* For a CPU clock the vDSO makes a system call, and the vDSO cannot be rewritten. */
int wf_clock_gettime(clockid_t clock, struct timespec *time) {
    bool in_kernel = clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID ||
                     clock == CLOCK_PROCESS_CPUTIME_ID || !wf_load(&wf_fast_clock);
    if (wf_likely(!in_kernel) || !wf_current() || !wf_load(&next_clock_gettime.is_libcs))
        return WF_NEXT(clock_gettime)(clock, time);
    return (int)through_gate(wf_current(),
                             &(struct wf_call){SYS_clock_gettime, {clock, (long)time}});
}

int wf_mlockall(int flags) {
    return wf_awake() ? WF_NEXT(mlockall)(flags) : wf_lock_all_asleep(flags, WF_NEXT(mlockall));
}
