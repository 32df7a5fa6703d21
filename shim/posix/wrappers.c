/* The few functions that weft exports, because it must hear of them before it wakes or can make
 * them quicker. Each goes on to the next library in the search order, which may wrap it too. */
#include "shim/core/calls.h"
#include "shim/posix/interpose.h"
#include "shim/start/wake.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <threads.h>

/* Both fields are atomic, and `function` is written last. */
struct next {
    void *function;
    bool is_libcs; /* no wrapper is passed over by a short cut */
    const char *name, *version;
};

/* Exports wf_FUNCTION as NAME. `version` is "@@" and the default version, or "@" and an old one. */
#define EXPORT(function, name, version) __asm__(".symver wf_" #function ", " #name version)
#define WRAP(function, name, version)                                                              \
    WF_PUBLIC __typeof__(name) wf_##function;                                                      \
    EXPORT(function, name, "@@" version);                                                          \
    static struct next next_##name = {NULL, false, #name, version}
#define NEXT(name) ((__typeof__(&name))find(&next_##name))

WRAP(pthread_create, pthread_create, "GLIBC_2.34");
EXPORT(pthread_create, pthread_create, "@GLIBC_2.2.5");
WRAP(thrd_create, thrd_create, "GLIBC_2.34");
EXPORT(thrd_create, thrd_create, "@GLIBC_2.28");
WRAP(clock_gettime, clock_gettime, "GLIBC_2.17");
EXPORT(clock_gettime, clock_gettime, "@GLIBC_2.2.5");
WRAP(libc_syscall, syscall, "GLIBC_2.2.5");
WRAP(prctl, prctl, "GLIBC_2.2.5");

static WF_NOINLINE void *resolve(struct next *next) {
    void *in_libc = wf_in_libc(next->name, next->version), *found = dlsym(RTLD_NEXT, next->name);
    if (!found) found = in_libc; /* weft comes after libc */
    wf_store(&next->is_libcs, found == in_libc);
    wf_store_release(&next->function, found);
    return found;
}

static inline void *find(struct next *next) {
    void *function = wf_load_acquire(&next->function);
    return wf_likely(function) ? function : resolve(next);
}

/* dlsym is not safe in a signal handler, and would clear the program's dlerror, so it is called
 * now. Only a call that comes before this constructor resolves its own function. */
__attribute__((constructor)) static void construct(int argc, char **argv, char **environment) {
    (void)argc, (void)argv;
    wf_start(environment);
    struct next *all[] = {&next_pthread_create, &next_thrd_create, &next_clock_gettime,
                          &next_syscall, &next_prctl};
    for (size_t i = 0; i < wf_count(all); i++) resolve(all[i]);
}

int wf_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                      void *argument) {
    wf_before_create();
    return NEXT(pthread_create)(thread, attributes, run, argument);
}

int wf_thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    wf_before_create();
    return NEXT(thrd_create)(thread, run, argument);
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
    return NEXT(syscall)(nr, a[0], a[1], a[2], a[3], a[4], a[5]);
}

int wf_prctl(int option, ...) {
    va_list list;
    va_start(list, option);
    struct wf_call call = {SYS_prctl, {option}};
    for (size_t i = 1; i < 5; i++) call.arg[i] = va_arg(list, long);
    va_end(list);
    if (!wf_awake() && wf_installs_filter(&call)) wf_note_own_filter();
    return NEXT(prctl)(option, call.arg[1], call.arg[2], call.arg[3], call.arg[4]);
}

/* For a CPU clock the vDSO makes a system call, and the vDSO cannot be rewritten. */
int wf_clock_gettime(clockid_t clock, struct timespec *time) {
    bool in_kernel = clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID ||
                     clock == CLOCK_PROCESS_CPUTIME_ID || !wf_load(&wf_fast_clock);
    if (wf_likely(!in_kernel) || !wf_current() || !wf_load(&next_clock_gettime.is_libcs))
        return NEXT(clock_gettime)(clock, time);
    return (int)through_gate(wf_current(),
                             &(struct wf_call){SYS_clock_gettime, {clock, (long)time}});
}
