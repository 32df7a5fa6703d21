/* What surrounds the scheduler in the model: its start-up, the clock, and a small kernel. */
#include "tests/model/model.h"

#include "runtime/core/gtable.h"
#include "runtime/core/state.h"
#include "runtime/mem/gate_stack.h"
#include "runtime/monitor/sysmon.h"
#include "runtime/policy/idle.h"
#include "runtime/policy/next.h"
#include "runtime/sched/procs.h"
#include "runtime/task/kick.h"
#include "runtime/wait/table.h"

#include <linux/futex.h>
#include <string.h>

enum { PROCS = 2, MS = 4, GS = 3, HEAP_CAPACITY = 4 };

typedef void action(struct wf_g *);

static struct {
    struct wf_p ps[PROCS];
    struct wf_g *rings[PROCS][WF_RUNQ_SIZE];
    struct wf_heap_entry heaps[PROCS][HEAP_CAPACITY];
    struct wf_m ms[MS]; /* the M with tid n is the nth */
    struct wf_g gs[GS];
    action *actions[GS];
    int g_count;
    int64_t alarms[WF_OWN_COUNT];
    bool kick_pending[MODEL_TASKS + 1], kick_due[MODEL_TASKS + 1];
} world;
static char g_stacks[GS][MODEL_STACK_SIZE] __attribute__((aligned(16)));

uint32_t world_word;

/* ---- In place of clock.c, own_fd.c and gate_stack.c ---- */

uint64_t wf_stamp_scale = 1UL << 32;

int64_t wf_stamp_without_cycles(void) {
    return model_now;
}

void wf_stamps_check(void) {}

int64_t wf_clock(clockid_t clock) {
    return model_now;
}

int64_t wf_task_cpu_time(int tid) {
    return model_now - MODEL_EPOCH_NS;
}

struct wf_own_use wf_own_hold(enum wf_own which) {
    return (struct wf_own_use){which, NULL};
}

void wf_own_drop(struct wf_own_use use) {}

bool wf_gate_stacks_reserve(unsigned count) {
    return false;
}

char *wf_gate_stack_get(unsigned shard) {
    return g_stacks[0]; /* no G here enters the gate */
}

void wf_gate_stack_put(unsigned shard, char *origin) {}

void wf_gate_stacks_scavenge(void) {}

/* ---- The kernel ---- */

/* A signal arrives as late as it can: when its task waits for it or makes a system call, or else
 * at the next instruction after a membarrier. */
void world_take_signal(void) {
    static ucontext_t nowhere;
    int tid = model_self();
    if (!world.kick_pending[tid]) return;
    world.kick_pending[tid] = world.kick_due[tid] = false;
    wf_m_kicked(&world.ms[tid - 1], &nowhere, true);
}

bool model_interrupted(void) {
    bool due = world.kick_due[model_self()];
    if (due) world_take_signal();
    return due;
}

static long membarrier(void) {
    model_drain_all_buffers();
    memcpy(world.kick_due, world.kick_pending, sizeof world.kick_due);
    return 0;
}

static long futex(const uint32_t *word, int operation, uint32_t expected,
                  const struct timespec *time) {
    if (operation == FUTEX_WAKE) return model_wake(word), 0;
    if (*word != expected) return -EAGAIN;
    int64_t deadline = time ? wf_nanoseconds(time) : WF_NEVER;
    if (operation == FUTEX_WAIT) deadline = wf_time_add(deadline, model_now);
    model_block(word, &deadline, false);
    return model_now >= deadline ? -ETIMEDOUT : 0;
}

long model_syscall(long nr, long a, long b, long c, long d, long e, long f) {
    model_fence();
    world_take_signal();
    switch (nr) {
    case SYS_futex: return futex((void *)a, b & FUTEX_CMD_MASK, c, (void *)d);
    case SYS_sched_yield: return model_pause(), 0;
    case SYS_membarrier: return membarrier();
    case SYS_mmap: return wf_sched.procs ? -ENOMEM : (long)world.rings;
    case SYS_tgkill: return world.kick_pending[b] = true, 0;
    case SYS_timerfd_settime:
        world.alarms[a] = wf_nanoseconds(&((struct itimerspec *)c)->it_value);
        if (!world.alarms[a]) world.alarms[a] = WF_NEVER;
        return 0;
    case SYS_epoll_wait:
        a = a == WF_OWN_POLLER ? WF_OWN_POLLER_ALARM : WF_OWN_SYSMON_ALARM;
        if ((int)d) model_block(&world.alarms[a], &world.alarms[a], false);
        return 0;
    case SYS_exit_group: model_violation("one of the runtime's own assertions failed");
    default: return -ENOSYS;
    }
}

/* The program's call waits for the event in its first argument, but may return at any time. */
long model_program_call(const struct wf_call *call, const uint32_t *attention) {
    model_fence();
    if (!*(bool *)call->arg[0]) model_block((void *)call->arg[0], NULL, true);
    if (world.kick_pending[model_self()]) model_violation("a kick cut a system call short");
    return 0;
}

void world_await(const bool *event) {
    while (!*event) model_block(event, NULL, false);
}

void world_announce(bool *event) {
    model_fence();
    *event = true;
    model_wake(event);
}

/* ---- Ms and Gs. A context's TLS base serves as a mark that it is saved. ---- */

void model_switch(struct wf_context *from, struct wf_context *to) {
    if (!to->tls) model_violation("a G runs on two Ms");
    to->tls = false;
    from->tls = true;
    wf_stack_switch(&from->sp, to->sp);
}

static void run_actor(void *act) {
    ((action *)act)(NULL);
    model_actors--;
}

void world_task(action *act) {
    model_actors++;
    model_task(run_actor, act);
}

static void run_g(void *argument) {
    struct wf_g *g = argument;
    wf_finish_first_switch(g->m);
    world.actions[g - world.gs](g);
    model_actors--;
    wf_switch_away(g);
    model_violation("a G was queued twice");
}

struct wf_g *world_g(action *act) {
    model_require(world.g_count < GS);
    int index = world.g_count++;
    struct wf_g *g = &world.gs[index];
    world.actions[index] = act;
    g->tid = WF_FIRST_VIRTUAL_TID + index;
    g->frame.busy = true;
    g->context.tls = true;
    wf_context_start_at(&g->context, g_stacks[index] + MODEL_STACK_SIZE, run_g, g);
    model_actors++;
    return g;
}

static void run_m(void *m) {
    if (m == wf_sched.sysmon)
        wf_sysmon_run(m);
    else
        wf_m_schedule(m);
}

/* There is always an idle M, since no more can be made. */
static void start_ms(const struct scenario *scenario) {
    struct wf_m *m = world.ms;
    for (; m < world.ms + 2 * scenario->procs + scenario->with_sysmon; m++) {
        model_require(m < world.ms + MS);
        m->tid = model_task(run_m, m);
        m->timer_p = world.ps;
        if (m < world.ms + 2 * scenario->procs) {
            wf_list_push(&wf_sched.idle_ms, &m->link);
        } else {
            wf_sched.sysmon = m;
            wf_note_post(&m->note);
        }
        m->next = wf_sched.all_ms;
        wf_sched.all_ms = m;
    }
}

void world_reset(const struct scenario *scenario) {
    static struct wf_bucket buckets[1 << WF_BUCKET_BITS];
    wf_state_clear();
    memset(&world, 0, sizeof world);
    model_now = MODEL_EPOCH_NS;
    world_word = 0;
    wf_buckets = buckets;
    *wf_bucket_of((uintptr_t)&world_word) = (struct wf_bucket){0};
    for (int i = 0; i < WF_OWN_COUNT; i++) world.alarms[i] = WF_NEVER;
    wf_alarm_init(&wf_sched.poller_alarm, WF_OWN_POLLER_ALARM);
    wf_alarm_init(&wf_sched.sysmon_alarm, WF_OWN_SYSMON_ALARM);
    wf_sched.ps = world.ps;
    wf_sched.m_body = wf_m_schedule;
    wf_ps_resize_locked(scenario->procs, 0);
    WF_EACH_P(p)
    p->timers = (struct wf_heap){.entries = world.heaps[p->id], .capacity = HEAP_CAPACITY};
    start_ms(scenario);
}
