/* Deadlock detection, on sysmon.
 *
 * Any tick plans one search of the G table, and a search plans another only for a wait that is
 * still too young to judge. So an idle process soon sleeps for good, and parking keeps no count.
 *
 * A search takes no lock. It trusts a G only if that has been parked since well before the search
 * began: all such Gs were then parked at the same moment, and held the locks that name them. */
#include "runtime/base/report.h"
#include "runtime/base/text.h"
#include "runtime/core/tuning.h"
#include "shim/observe/command.h"
#include "shim/observe/observe.h"
#include "shim/observe/view.h"
#include "shim/observe/waits.h"
#include "shim/signal/signal.h"

#include <sys/uio.h>

#define CYCLE_AGE_NS WF_SECOND /* a lock may be released by a thread that does not own it */
#define ASLEEP_AGE_NS WF_MS    /* covers the skew between the CPUs' clocks */
#define SOONEST_SEARCH_NS (200 * WF_MS)
#define COMMAND_POLL_NS (20 * WF_MS)
/* A search takes this many steps in a tick, so that sysmon's other duties do not wait long. */
#define BUSY_STEPS 2048
#define IDLE_STEPS (128 * 1024)
#define PEEK_STEPS 64
#define EXIT_DEADLOCK 2

/* Handlers for faults, and glibc's own, do not make a program wait for a signal. */
#define WAKING_SIGNALS (~WF_RESERVED_SIGNALS & ~WF_SIGNAL_BIT(WF_SIGCANCEL))

enum finding { NOTHING, CYCLE, ALL_ASLEEP };

/* All sysmon's. */
static WF_STATE struct {
    int64_t due_at; /* 0 while no search is planned */
    enum finding reported;
    struct wf_command command; /* the report under way */
    int culprit;               /* a thread in the cycle */

    /* The search under way. */
    uint32_t index; /* 0 between searches */
    uint32_t walk, first_walk;
    int64_t began;   /* a stamp */
    int64_t ripe_in; /* from then until a young wait can be judged */
    int64_t steps;
    long switches; /* when it began */
    bool all_asleep;
    uint64_t last_wait; /* many threads may wait for one lock */
    int last_holder;
} watch;

static bool fatal_by_default; /* atomic */

void wf_deadlock_fatal_by_default(void) {
    wf_store(&fatal_by_default, true);
}

static bool is_fatal(enum finding finding) {
    if (wf_observe.on_deadlock == WF_DEADLOCK_UNSET)
        return finding == ALL_ASLEEP && wf_load(&fatal_by_default);
    return wf_observe.on_deadlock == WF_DEADLOCK_ABORT;
}

/* sysmon cannot survive a fault. A filter may forbid the safe way, and then nothing is read. */
static bool peek(void *to, uintptr_t from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    watch.steps -= PEEK_STEPS;
    return wf_sys(process_vm_readv, wf_pid(), &local, 1, &remote, 1, 0) == (long)size;
}

static bool is_older_than(const struct wf_g *g, int64_t age) {
    int64_t missing = age - (watch.began - wf_load(&g->since));
    if (missing > 0) watch.ripe_in = wf_min(watch.ripe_in, missing);
    return missing <= 0;
}

/* Whether only another G can wake it. */
static bool is_asleep(struct wf_g *g) {
    if (!wf_parked_for_good(g)) return false;
    /* The calls that park in wf_sleep wait for descriptors, signals or time, all but one. */
    bool from_outside = wf_waits_in_table(g, (uintptr_t)g)
                            ? wf_kind_of_wait(wf_load(&g->wait)) == WF_FOR_DESCRIPTOR
                            : g->frame.in_gate && g->frame.regs.rax != SYS_futex_waitv;
    uint64_t accepted = ~wf_load(&wf_thread_of(g)->signals.mask);
    return !from_outside && !(accepted & wf_load(&wf_handled_signals) & WAKING_SIGNALS) &&
           is_older_than(g, ASLEEP_AGE_NS);
}

/* An ending G leaves the table before it wakes its joiner. So look for one, and then once more at
 * the table, in case it has finished. */
static bool confirm_all_asleep(void) {
    WF_EACH_M(m) {
        struct wf_g *g = wf_load_acquire(&m->g);
        if (g && !wf_parked_for_good(g)) return watch.ripe_in = 0, false;
    }
    uint32_t index = 0, count = 0;
    for (struct wf_g *g; (g = wf_g_next(&index)); count++)
        if (!is_asleep(g)) return false;
    return count && !wf_load(&wf_process.has_strangers);
}

/* The G that this one has long been waiting for, or NULL. */
static struct wf_g *blocker_of(struct wf_g *g) {
    if (!wf_parked_for_good(g) || !wf_waits_in_table(g, (uintptr_t)g)) return NULL;
    uint64_t wait = wf_load_acquire(&g->wait);
    if (!wf_wait_may_have_holder(wait) || !is_older_than(g, CYCLE_AGE_NS)) return NULL;
    if (wait != watch.last_wait) {
        watch.last_wait = wait;
        watch.last_holder = wf_describe_wait(wf_thread_of(g), weft_view.frame_offset, peek).holder;
    }
    return wf_g_find(watch.last_holder);
}

/* Follows the waits from g, as far as a G that this search has seen. Returns one in a cycle. */
static struct wf_g *find_cycle(struct wf_g *g) {
    watch.walk++;
    for (struct wf_g *next; (next = blocker_of(g)); g = next) {
        uint32_t *mark = &wf_thread_of(g)->walk;
        if (*mark == watch.walk) return g;
        if (*mark - watch.first_walk < watch.walk - watch.first_walk) break;
        *mark = watch.walk;
    }
    return NULL;
}

static void begin_search(void) {
    watch.began = wf_stamp();
    watch.ripe_in = WF_NEVER;
    watch.first_walk = watch.walk + 1;
    watch.all_asleep = true;
    watch.last_wait = 0;
    watch.switches = wf_counter("switches");
}

/* Leaves watch.index at 0 once the search is complete. */
static enum finding search(void) {
    if (!watch.index) begin_search();
    for (struct wf_g *g; (g = wf_g_next(&watch.index));) {
        watch.all_asleep = watch.all_asleep && is_asleep(g);
        struct wf_g *culprit = watch.reported || watch.culprit ? NULL : find_cycle(g);
        if (culprit) watch.culprit = wf_load(&culprit->tid);
        if (--watch.steps <= 0) return NOTHING;
    }
    watch.index = 0;
    if (watch.all_asleep && confirm_all_asleep()) return ALL_ASLEEP;
    return watch.culprit && !watch.reported ? CYCLE : NOTHING;
}

static void report_barely(struct wf_g *g) {
    static const char *const kinds[] = {
#define WF_WAIT_KIND(name, text) text,
#include "runtime/trace/wait_kinds.def"
#undef WF_WAIT_KIND
    };
    struct wf_thread *thread = wf_thread_of(g);
    struct wf_wait wait = wf_describe_wait(thread, weft_view.frame_offset, peek);
    char holder[32] = "";
    if (wait.holder) wf_format(holder, sizeof holder, ", waiting for thread %d", wait.holder);
    wf_report("thread %d \"%.*s\": %s 0x%lx%s", g->tid, WF_NAME_SIZE, thread->name,
              kinds[wait.kind], wait.object, holder);
}

static void report_without_command(void) {
    bool all = watch.reported == ALL_ASLEEP;
    wf_report(all ? "all threads are asleep - deadlock!"
                  : "threads wait for each other - deadlock!");
    uint32_t index = 0;
    for (struct wf_g *g; all && (g = wf_g_next(&index));) report_barely(g);
    watch.walk++;
    for (struct wf_g *g = all ? NULL : wf_g_find(watch.culprit);
         g && wf_thread_of(g)->walk != watch.walk; g = blocker_of(g)) {
        wf_thread_of(g)->walk = watch.walk;
        report_barely(g);
    }
}

/* Returns whether the report is still being written. */
static bool await_report(void) {
    enum wf_command_state state = wf_command_wait(&watch.command, false);
    if (state == WF_COMMAND_RUNNING) return true;
    if (state == WF_COMMAND_FAILED) report_without_command();
    if (is_fatal(watch.reported)) wf_sys(exit_group, EXIT_DEADLOCK);
    return false;
}

static void report(enum finding finding) {
    watch.reported = finding;
    char culprit[16];
    wf_format(culprit, sizeof culprit, "%d", finding == CYCLE ? watch.culprit : 0);
    if (wf_report_reaches_stderr())
        watch.command =
            wf_command_start("deadlock", culprit, 2, wf_load(&wf_process.filters_of_all));
    await_report();
}

int64_t wf_deadlock_watch(int64_t now, bool busy) {
    if (watch.command.pid && await_report()) return now + COMMAND_POLL_NS;
    if (watch.reported && !is_fatal(ALL_ASLEEP)) return WF_NEVER;
    if (!watch.due_at) watch.due_at = now + WF_WATCH_NS;
    if (now < watch.due_at) return watch.due_at;

    watch.steps = busy ? BUSY_STEPS : IDLE_STEPS;
    enum finding finding = search();
    if (watch.index) return now + WF_TICK_NS;
    watch.due_at = 0;
    if (finding) {
        report(finding);
        return now + COMMAND_POLL_NS;
    }
    /* Gs that ran behind its back caused ticks that planned nothing. */
    if (wf_counter("switches") != watch.switches)
        watch.ripe_in = wf_min(watch.ripe_in, WF_WATCH_NS);
    if (watch.ripe_in == WF_NEVER) return WF_NEVER;
    return watch.due_at = now + wf_min(wf_max(watch.ripe_in, SOONEST_SEARCH_NS), WF_WATCH_NS);
}
