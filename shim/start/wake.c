/* Interposing pthread_create is not enough to notice the first thread: jemalloc goes round it, and
 * glibc calls its own for timers and asynchronous I/O. So the constructor plants a jump at the
 * start of libc's, which is taken out again when it has served. */
#include "shim/start/wake.h"

#include "runtime/base/report.h"
#include "runtime/base/text.h"
#include "shim/core/shared_memory.h"
#include "shim/gate/gate.h"
#include "shim/rewrite/plan.h"
#include "shim/rewrite/rewrite.h"
#include "shim/signal/signal.h"
#include "shim/start/cpus.h"
#include "shim/start/settings.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/rseq.h>
#include <sys/single_threaded.h>

#define STATUS "/proc/self/status"
#define RSEQ_ORIGINAL_SIZE 32
#define RSEQ_UNREGISTER 1

#pragma GCC visibility push(default)
extern void __asan_init(void) __attribute__((weak)), __tsan_init(void) __attribute__((weak)),
    __msan_init(void) __attribute__((weak)), __lsan_do_leak_check(void) __attribute__((weak));
#pragma GCC visibility pop

/* Written only while the process has one thread. A fork child inherits it all. */
static struct {
    bool started, decided, planted, own_filter;
    const char *obstacle; /* found by the constructor */
    uint64_t inherited_filters;
    struct dl_find_object libc;
    __typeof__(&pthread_create) create;
    int (*clock)(clockid_t, struct timespec *);
    uintptr_t syscall;
    uint8_t original[WF_JUMP_LENGTH];
} state;

/* libc's own definition, even if a later preload has another. */
static void *in_libc(const char *name, const char *version) {
    char *found = dlvsym(RTLD_NEXT, name, version);
    if (found >= (char *)state.libc.dlfo_map_start && found < (char *)state.libc.dlfo_map_end)
        return found;
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    return libc ? dlvsym(libc, name, version) : NULL;
}

static int first_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *argument) {
    wf_wake_up();
    return state.create(thread, attributes, run, argument);
}

static void plant(void) {
    uint8_t jump[WF_JUMP_LENGTH];
    __builtin_memcpy(state.original, (void *)state.create, sizeof state.original);
    state.planted = wf_encode_jump(jump, (uintptr_t)state.create, (uintptr_t)first_create) &&
                    wf_text_write((uintptr_t)state.create, jump, sizeof jump);
    if (!state.planted) state.obstacle = "libc's code cannot be made writable";
}

static void uproot(void) {
    if (state.planted &&
        !wf_text_write((uintptr_t)state.create, state.original, sizeof state.original)) {
        wf_report(
            "cannot start a thread: the program has forbidden changes to code since it started");
        wf_die_of(SIGABRT);
    }
    state.planted = false;
}

static void after_fork(void) {
    state.decided = false;
    if (!state.own_filter) plant();
}

static uint64_t count_filters(void) {
    uint64_t count = 0;
    if (wf_sys(prctl, PR_GET_SECCOMP) > 0) wf_file_field(STATUS, "Seccomp_filters:", 10, &count);
    return count;
}

void wf_start(char **environment) {
    if (state.started) return;
    state.started = true;
    wf_report_init();
    wf_settings_read(environment);
    if (wf_settings.under_valgrind)
        state.obstacle = "the program runs under Valgrind";
    else if (__asan_init || __tsan_init || __msan_init || __lsan_do_leak_check)
        state.obstacle = "the program uses a sanitizer";
    else if (!__libc_single_threaded)
        state.obstacle = "the program had threads before weft was loaded";
    if (state.obstacle) return;
    _dl_find_object((void *)gnu_get_libc_version(), &state.libc);
    state.create = in_libc("pthread_create", "GLIBC_2.34");
    state.clock = in_libc("clock_gettime", "GLIBC_2.17");
    state.syscall = (uintptr_t)in_libc("syscall", "GLIBC_2.2.5");
    state.inherited_filters = count_filters();
    plant();
}

void wf_note_own_filter(void) {
    state.own_filter = true;
    uproot(); /* while that is still allowed */
}

static const char *find_obstacle(uint64_t *own_signals) {
    if (state.obstacle) return state.obstacle;
    if (state.own_filter || count_filters() != state.inherited_filters)
        return "the program has installed a seccomp filter";
    const char *why = wf_cpu_probe(getauxval(AT_HWCAP2));
    if (why) return why;
    uint64_t threads;
    if (!wf_file_field(STATUS, "Threads:", 10, &threads) || !wf_shared_memory_init())
        return "/proc/self cannot be read";
    wf_sys(rt_sigpending, own_signals, sizeof *own_signals);
    return threads == 1 ? NULL : "the process already has a thread that weft did not make";
}

/* The kernel would take a G's switch to another M for no event at all. glibc then registers no
 * area for new threads either. */
static void unregister_rseq(void) {
    void *area = (char *)wf_tls_base() + __rseq_offset;
    if (__rseq_size && wf_sys(rseq, area, RSEQ_ORIGINAL_SIZE, RSEQ_UNREGISTER, RSEQ_SIG))
        wf_sys(rseq, area, __rseq_size, RSEQ_UNREGISTER, RSEQ_SIG);
}

/* Only /proc tells the signals that are pending for the thread from the process's. */
static void adopt_pending_signals(struct wf_thread *main) {
    for (uint64_t own; wf_file_field(STATUS, "SigPnd:", 16, &own) &&
                       wf_signal_collect(wf_leader(), main, own & -own);)
        continue;
}

static void adopt_task(struct wf_thread *main, uint64_t mask, const stack_t *alt_stack) {
    main->signals.mask = mask;
    main->signals.alt_stack = *alt_stack;
    wf_sys(get_robust_list, 0, &main->robust_list, &(size_t){0});
    wf_sys(prctl, PR_GET_NAME, main->name);
    wf_sys(prctl, PR_GET_PDEATHSIG, &wf_process.parent_death);
    unregister_rseq();
    wf_process.libc_start = (uintptr_t)state.libc.dlfo_map_start;
    wf_process.libc_end = (uintptr_t)state.libc.dlfo_map_end;
    wf_process.libc_syscall = state.syscall;
    wf_process.after_fork = after_fork;
    wf_process.shaken = wf_settings.shake;
    wf_process.awake = true;
    wf_gate_handler = wf_gate_run;
    wf_actions_adopt();
}

/* Real-time threads must be scheduled by the kernel, and the children of one are real-time too. */
static void keep_policy(struct wf_g *main) {
    struct sched_param parameters = {0};
    wf_sys(sched_getparam, wf_pid(), &parameters);
    main->priority = (uint8_t)parameters.sched_priority;
    if (main->priority) wf_bind(main, main, WF_BOUND_SCHEDULE);
}

static const char *take_over(uint64_t mask) {
    wf_fast_clock = getauxval(AT_SYSINFO_EHDR) ? state.clock : NULL;
    wf_stamp_calibrate_begin();
    uint64_t pending = 0;
    const char *why = find_obstacle(&pending);
    if (why) return why;
    wf_rewrite_init();
    stack_t alt_stack;
    wf_sys(sigaltstack, NULL, &alt_stack);
    struct wf_config config = {wf_settings.procs ? wf_settings.procs : wf_usable_cpus(""),
                               sizeof(struct wf_thread), wf_settings.shake, wf_settings.seed,
                               wf_signals_arrived};
    struct wf_g *main = wf_runtime_prepare(&config, &why);
    if (!main) return why;
    wf_stamp_calibrate_end();
    adopt_task(wf_thread_of(main), mask, &alt_stack);
    if (pending) adopt_pending_signals(wf_thread_of(main));
    if (wf_settings.shake) wf_report("shaking the scheduler with seed %lu", wf_settings.seed);
    wf_runtime_start(main);
    keep_policy(main);
    if (pending) wf_signals_route(main->m);
    if (wf_leave(main)) wf_checkpoint(main, 0);
    return NULL;
}

void wf_wake_up(void) {
    if (state.decided) return;
    int saved_errno = errno;
    extern char **environ;
    wf_start(environ); /* only one library's constructor can be the first */
    state.decided = true;
    const char *why = "the program has installed a seccomp filter";
    if (!state.own_filter) {
        uint64_t mask = wf_set_task_mask(~0UL);
        uproot();
        if ((why = take_over(mask))) wf_set_task_mask(mask);
    }
    if (why && wf_settings.strict) {
        wf_report("cannot run threads as Gs, and WEFT_STRICT is set: %s", why);
        wf_sys(exit_group, WF_EXIT_STRICT);
    }
    if (why) wf_report("using native threads: %s", why);
    errno = saved_errno;
}
