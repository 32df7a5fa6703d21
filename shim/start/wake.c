/* Interposing pthread_create is not enough to notice the first thread: jemalloc goes round it, and
 * glibc calls its own for C11 threads, timers and asynchronous I/O. So the constructor hooks
 * libc's. */
#include "shim/start/wake.h"

#include "runtime/base/report.h"
#include "runtime/base/text.h"
#include "runtime/monitor/boot.h"
#include "runtime/wait/table.h"
#include "shim/core/shared_memory.h"
#include "shim/core/symbols.h"
#include "shim/gate/gate.h"
#include "shim/observe/observe.h"
#include "shim/observe/view.h"
#include "shim/rewrite/rewrite.h"
#include "shim/signal/signal.h"
#include "shim/start/cpus.h"
#include "shim/start/earlier.h"
#include "shim/start/hook.h"
#include "shim/start/sanitizer.h"
#include "shim/start/settings.h"
#include "shim/start/tasks.h"
#include "shim/thread/rseq.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#define STATUS "/proc/self/status"
#define OWN_FILTER "the program has installed a seccomp filter"
#ifndef PR_GET_MDWE
#define PR_GET_MDWE 66
#endif

/* Written only while the process has one thread. A fork child inherits it all. */
static struct {
    bool started, decided, own_filter;
    const char *obstacle; /* found by the constructor */
    uint64_t inherited_filters;
    struct dl_find_object libc;
    struct wf_hook create;
    int (*clock)(clockid_t, struct timespec *);
    uintptr_t syscall;
} state;

#pragma GCC visibility push(hidden)
extern struct wf_hook __start_wf_hooks[], __stop_wf_hooks[];
#pragma GCC visibility pop
#define HOOK_COUNT ((size_t)(__stop_wf_hooks - __start_wf_hooks))

void *wf_in_libc(const char *name, const char *version) {
    if (!state.libc.dlfo_link_map) _dl_find_object((void *)gnu_get_libc_version(), &state.libc);
    return wf_function_in(state.libc.dlfo_link_map, name, version);
}

static void after_fork(void) {
    state.decided = false;
}

static uint64_t count_filters(void) {
    uint64_t count = 0;
    if (wf_sys(prctl, PR_GET_SECCOMP) > 0) wf_file_field(STATUS, "Seccomp_filters:", 10, &count);
    return count;
}

void wf_note_own_filter(void) {
    state.own_filter = true;
}

static const char *find_obstacle(uint64_t *own_signals) {
    if (wf_sys(prctl, PR_GET_MDWE) > 0) return WF_UNWRITABLE; /* every system call would trap */
    const char *why = wf_cpu_probe(getauxval(AT_HWCAP2));
    if (why) return why;
    uint64_t threads;
    if (!wf_file_field(STATUS, "Threads:", 10, &threads) || !wf_shared_memory_init())
        return wf_sys(access, STATUS, R_OK) ? "/proc is not mounted"
                                            : WF_SHORTAGE "descriptors or memory";
    wf_sys(rt_sigpending, own_signals, sizeof *own_signals);
    return threads == 1 || !wf_has_other_threads()
               ? NULL
               : "the process already has a thread that weft did not make";
}

static void hook_if_libc(uintptr_t base) {
    wf_hooks_copy(__start_wf_hooks, HOOK_COUNT, (uintptr_t)state.libc.dlfo_map_start, base);
}

/* The loader lists further namespaces from the second version of its record on. */
static void hook_other_namespaces(void) {
    const struct r_debug_extended *space = (void *)&_r_debug;
    while (space->base.r_version >= 2 && (space = space->r_next))
        for (const struct link_map *object = space->base.r_map; object; object = object->l_next)
            hook_if_libc(object->l_addr);
}

static void adopt_task(struct wf_thread *main, uint64_t mask, const stack_t *alt_stack) {
    main->cancel = WF_CANCEL_SEEN; /* it may have cancelled itself */
    main->signals.mask = mask;
    main->signals.alt_stack = *alt_stack;
    wf_sys(get_robust_list, 0, &main->robust_list, &(size_t){0});
    wf_sys(prctl, PR_GET_NAME, main->name);
    wf_sys(prctl, PR_GET_PDEATHSIG, &wf_process.parent_death);
    wf_process.libc_start = (uintptr_t)state.libc.dlfo_map_start;
    wf_process.libc_end = (uintptr_t)state.libc.dlfo_map_end;
    wf_process.libc_syscall = state.syscall;
    wf_process.after_fork = after_fork;
    wf_process.code_mapped = hook_if_libc;
    wf_process.shaken = wf_settings.shake;
    wf_process.awake = true;
    wf_gate_handler = wf_gate_run;
    wf_actions_adopt();
}

static int64_t watch(int64_t now, bool busy) {
    bool searches = wf_observe.on_deadlock != WF_DEADLOCK_OFF;
    return wf_min(wf_aimed_watch(now), searches ? wf_deadlock_watch(now, busy) : WF_NEVER);
}

static const char *take_over(uint64_t mask) {
    if (count_filters() != state.inherited_filters) return OWN_FILTER;
    if (wf_cpu_is_restricted()) return "the program has made rdtsc or cpuid fault";
    __auto_type fast_clock = getauxval(AT_SYSINFO_EHDR) ? state.clock : NULL;
    wf_fast_clock = NULL; /* it could trap once dispatch is on, and SIGSYS is blocked */
    wf_stamp_calibrate_begin();
    uint64_t pending = 0;
    const char *why = find_obstacle(&pending);
    if (why || (why = wf_hooks_install(__start_wf_hooks, HOOK_COUNT))) return why;
    wf_rewrite_init();
    struct wf_earlier earlier = wf_earlier_state();
    stack_t alt_stack;
    wf_sys(sigaltstack, NULL, &alt_stack);
    struct wf_config config = {wf_settings.procs ? wf_settings.procs : wf_usable_cpus(""),
                               sizeof(struct wf_thread),
                               wf_settings.shake,
                               wf_settings.seed,
                               wf_signals_arrived,
                               watch};
    struct wf_g *main = wf_runtime_prepare(&config, &why);
    if (!main) return why;
    wf_stamp_calibrate_end();
    wf_observe_start();
    adopt_task(wf_thread_of(main), mask, &alt_stack);
    if (pending) wf_signals_adopt();
    if (wf_settings.shake) wf_report("shaking the scheduler with seed %lu", wf_settings.seed);
    wf_runtime_start(main);
    wf_store(&wf_fast_clock, fast_clock);
    wf_now(); /* traps if the kernel does not trust the cycle counter */
    if (!wf_load(&wf_stamp_scale)) weft_view.woke_at = wf_stamp(); /* stamps have just jumped */
    hook_other_namespaces();
    wf_earlier_adopt(wf_thread_of(main), &earlier);
    if (pending) wf_signals_route(main->m);
    if (wf_leave(main)) wf_checkpoint(main, 0);
    return NULL;
}

static const char *wake_up(void) {
    if (state.own_filter) return OWN_FILTER; /* which may forbid any call of weft's */
    uint64_t mask = wf_set_task_mask(~0UL);
    const char *why = take_over(mask);
    if (!why) return NULL;
    wf_fast_clock = state.clock;
    wf_set_task_mask(mask);
    return why;
}

static void stay_native(const char *why) {
    if (wf_settings.strict) {
        wf_report("cannot run threads as Gs, and WEFT_STRICT is set: %s", why);
        wf_sys(exit_group, WF_EXIT_STRICT);
    }
    wf_report("using native threads: %s", why);
}

/* Wakes weft or settles for native threads, the first time. A shortage is left to the caller. */
static const char *decide(void) {
    if (wf_likely(state.decided)) return NULL;
    state.decided = true;
    const char *why = wake_up();
    if (!why || wf_after(why, WF_SHORTAGE)) return why;
    stay_native(why);
    return NULL;
}

/* While `creating` is set, the gate takes the stack that glibc maps from the pool. */
static int create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
                  void *argument) {
    const char *shortage = decide();
    struct wf_thread *thread = wf_thread_of(wf_current());
    if (thread) thread->creating = true;
    int error = ((__typeof__(&pthread_create))state.create.original)(id, attributes, run, argument);
    if (thread) thread->creating = false, thread->new_stack = NULL;
    /* If there is no room for a native thread either, the program gets its error and may try again.
     */
    if (shortage && error)
        state.decided = false;
    else if (shortage)
        stay_native(shortage);
    return error;
}

void wf_start(char **environment) {
    if (state.started) return;
    state.started = true;
    wf_report_init();
    wf_settings_read(environment);
    wf_observe_init();
    _dl_find_object((void *)gnu_get_libc_version(), &state.libc);
    if (wf_settings.under_valgrind)
        state.obstacle = "the program runs under Valgrind";
    else if (wf_has_sanitizer())
        state.obstacle = "the program uses a sanitizer";
    else if (!__libc_single_threaded)
        state.obstacle = "the program had threads before weft was loaded";
    if (state.obstacle) return;
    state.clock = wf_in_libc("clock_gettime", "GLIBC_2.17");
    state.syscall = (uintptr_t)wf_in_libc("syscall", "GLIBC_2.2.5");
    state.inherited_filters = count_filters();
    wf_fast_clock = state.clock; /* for weft_now */
    for (struct wf_hook *hook = __start_wf_hooks; hook < __stop_wf_hooks; hook++)
        hook->function = wf_in_libc(hook->name, hook->version);
    state.create = (struct wf_hook){.replacement = create,
                                    .name = "pthread_create",
                                    .function = wf_in_libc("pthread_create", "GLIBC_2.34")};
    state.obstacle = wf_hooks_install(&state.create, 1);
    if (!state.obstacle) wf_rseq_withdraw_unless_used();
}

void wf_before_create(void) {
    if (wf_likely(state.create.original)) return;
    wf_start(environ); /* only one library's constructor can be the first */
    if (state.obstacle && !wf_swap(&state.decided, true)) stay_native(state.obstacle);
}

void wf_wake_now(void) {
    wf_before_create();
    const char *shortage = state.create.original ? decide() : NULL;
    if (shortage) stay_native(shortage);
    if (!wf_wait_init()) wf_fatal("no memory for the wait table");
}

__attribute__((destructor)) static void finish(void) {
    if (!wf_awake()) wf_observe_exit_asleep(state.own_filter);
}
