/* What the model runs. Besides what each scenario requires, every actor must end, and no G may run
 * on two Ms or be queued twice. */
#include "tests/model/model.h"

#include "runtime/policy/kernel.h"
#include "runtime/policy/next.h"
#include "runtime/policy/ready.h"
#include "runtime/sched/queue.h"
#include "runtime/sync/mutex.h"
#include "runtime/time/timers.h"

#define KEY ((uintptr_t)&world_word)
#define DEADLINE_NS (MODEL_EPOCH_NS + WF_MS)

enum { QUEUED_GS = 8, MOST_OVERTAKINGS = 4, SOLO_ROUNDS = 2 };

static struct state {
    struct wf_runq queue;
    struct wf_g *ring[WF_RUNQ_SIZE];
    int taken[QUEUED_GS + 1];
    struct wf_g *g;
    bool event, second_event;
    int woken, holders;
    enum wf_wake outcome;
} state;

static void begin(void) {
    state = (struct state){.queue.ring = state.ring};
}

/* ---- The run queue: its owner and two thieves take each G once. ---- */

static void take(const struct wf_g *g) {
    state.taken[(uintptr_t)g]++;
}

static void own_queue(struct wf_g *none) {
    for (uintptr_t i = 1; i <= QUEUED_GS; i++) {
        struct wf_g *g = i % 3 == 1 ? wf_runq_swap_next(&state.queue, (void *)i) : (void *)i;
        while (g && !wf_runq_put(&state.queue, g)) take(wf_runq_get(&state.queue));
    }
    take(wf_runq_swap_next(&state.queue, NULL));
    while (wf_runq_has_work(&state.queue)) take(wf_runq_get(&state.queue));
}

static void steal_twice(struct wf_g *none) {
    struct wf_runq own = {.ring = (struct wf_g *[WF_RUNQ_SIZE]){0}};
    for (int i = 0; i < 2; i++)
        for (struct wf_g *g = wf_runq_steal(&own, &state.queue); g; g = wf_runq_get(&own)) take(g);
}

static void start_stealing(void) {
    begin();
    state.queue.head = state.queue.tail = UINT32_MAX - 1;
    world_task(own_queue);
    world_task(steal_twice);
    world_task(steal_twice);
}

static void each_was_taken_once(void) {
    for (int i = 1; i <= QUEUED_GS; i++) model_require(state.taken[i] == 1);
}

/* ---- Park and ready. ---- */

static void wait_for_word(struct wf_g *g) {
    world_announce(&state.event);
    while (!wf_load(&world_word)) wf_wait_while(g, &world_word, 0, WF_NO_DEADLINE);
}

static void set_word(struct wf_g *g) {
    world_await(&state.event);
    wf_store(&world_word, 1);
    wf_wake_one(wf_m_of(g), KEY);
}

static void start_parking(void) {
    begin();
    wf_ready(NULL, world_g(set_word));
    wf_ready(NULL, world_g(wait_for_word));
}

static void wait_for_interruption(struct wf_g *g) {
    model_require(wf_wait_while(g, &world_word, 0, WF_NO_DEADLINE) == WF_INTERRUPTED);
}

static void interrupt(struct wf_g *none) {
    wf_company_join(NULL);
    wf_interrupt(NULL, state.g);
    wf_company_leave();
}

static void start_interrupting(void) {
    begin();
    wf_ready(NULL, state.g = world_g(wait_for_interruption));
    world_task(interrupt);
}

/* ---- Spinning and sleeping: work that comes as an M gives up is not left beside an idle P. ----
 */

static void announce(struct wf_g *g) {
    world_announce(&state.event);
}

static void announce_second(struct wf_g *g) {
    world_announce(&state.second_event);
}

static void inject_after_event(struct wf_g *none) {
    world_await(&state.event);
    wf_ready(NULL, state.g);
}

static void start_injecting(void) {
    begin();
    wf_ready(NULL, world_g(announce));
    state.g = world_g(announce_second);
    world_task(inject_after_event);
}

/* It keeps its P until the G that it woke has run elsewhere. */
static void wake_and_linger(struct wf_g *g) {
    world_await(&state.event);
    g->linger = WF_LIGHT_RUN_NS / 2;
    wf_ready(g->m, state.g);
    world_await(&state.second_event);
}

static void start_offering(void) {
    begin();
    wf_ready(NULL, world_g(wake_and_linger));
    wf_ready(NULL, world_g(announce));
    state.g = world_g(announce_second);
}

/* ---- The mutex: one holder at a time, and a waiter is not overtaken for ever. ---- */

static void lock(void) {
    if (!wf_mutex_try(&world_word))
        for (struct wf_contender self = {0}; !wf_mutex_claim(&world_word, &self);)
            model_require(wf_mutex_wait(NULL, KEY, &self, WF_NO_DEADLINE) == WF_WOKEN);
    model_require(state.holders++ == 0);
}

static void unlock(void) {
    model_step();
    state.holders--;
    wf_mutex_release(NULL, &world_word);
}

static void lock_once(struct wf_g *none) {
    lock();
    state.event = true;
    unlock();
}

static void start_locking(void) {
    begin();
    for (int i = 0; i < 3; i++) world_task(lock_once);
}

/* It lets go only when the other is asleep, and takes the lock back at once. */
static void keep_relocking(struct wf_g *none) {
    for (int overtakings = 0; !state.event; overtakings++) {
        model_require(overtakings <= MOST_OVERTAKINGS);
        lock();
        while (!state.event && !wf_may_have_waiters(KEY)) model_pause();
        model_now += 2 * WF_MS;
        unlock();
    }
}

static void start_starving(void) {
    begin();
    world_task(keep_relocking);
    world_task(lock_once);
}

/* ---- A timeout against a wake-up: both sides agree on which came first. ---- */

static void wait_with_deadline(struct wf_g *g) {
    world_announce(&state.event);
    struct wf_waiter waiter;
    wf_wait_begin(&waiter, g, KEY);
    state.outcome = wf_wait(&waiter, (struct wf_deadline){DEADLINE_NS, false});
    model_require(state.outcome == WF_WOKEN || model_now >= DEADLINE_NS);
}

static void wake_at_deadline(struct wf_g *none) {
    world_await(&state.event);
    model_now += 2 * WF_MS;
    wf_company_join(NULL);
    state.woken = wf_wake(NULL, KEY, 1, WF_ANY_BITS);
    wf_company_leave();
}

static void start_timing_out(void) {
    begin();
    wf_ready(NULL, world_g(wait_with_deadline));
    world_task(wake_at_deadline);
}

static void both_agree(void) {
    model_require(state.woken == (state.outcome == WF_WOKEN));
    model_require(!wf_may_have_waiters(KEY) && wf_timers_earliest() == WF_NEVER);
}

/* ---- Preemption against a system call: no kick lands in it, and a P has one M. ---- */

static void compute_then_call(struct wf_g *g) {
    wf_ready(g->m, state.g);
    model_now += 2 * WF_LONGEST_RUN_NS;
    while (!state.event) {
        bool kicked;
        wf_kernel_call(g, &(struct wf_call){SYS_read, {(long)&state.event}}, false, &kicked);
        model_pause();
        model_require(!g->m->p || g->m->p->m == g->m);
        if (wf_load(&g->frame.attention) & WF_ATTEND_RESCHEDULE) wf_reschedule(g);
    }
}

static void start_calling(void) {
    begin();
    wf_ready(NULL, world_g(compute_then_call));
    state.g = world_g(announce);
}

/* ---- Going solo: no update is lost when another task comes to work, nor does that wait. ---- */

/* It goes on only when the other has counted, as if it waited for a page that the other supplies.
 */
static void count_alone(struct wf_g *g) {
    world_announce(&state.event);
    if (wf_may_go_solo(wf_stamp(), 0)) wf_go_solo(g->m);
    for (int i = 0; i < SOLO_ROUNDS; i++) wf_solo_add(&world_word, 1);
    world_await(&state.second_event);
}

static void count_in_company(struct wf_g *none) {
    world_await(&state.event);
    wf_company_join(NULL);
    wf_solo_add(&world_word, 1);
    wf_company_leave();
    world_announce(&state.second_event);
}

static void start_counting(void) {
    begin();
    wf_ready(NULL, world_g(count_alone));
    world_task(count_in_company);
}

static void all_counted(void) {
    model_require(world_word == SOLO_ROUNDS + 1);
}

/* The soloist's M goes to its own stack to run a timer, while another task runs that timer too. */
static void sleep_alone(struct wf_g *g) {
    wf_go_solo(g->m);
    world_announce(&state.event);
    model_now += 2 * WF_MS;
    g->m->p->check_at = WF_NEVER;
    model_require(wf_sleep(g, (struct wf_deadline){DEADLINE_NS, false}) == WF_TIMED_OUT);
}

static void run_late_timers(struct wf_g *none) {
    struct wf_list claimed = {0};
    world_await(&state.event);
    wf_company_join(NULL);
    wf_timers_expire(wf_sched.ps, wf_now(), &claimed);
    wf_inject(NULL, &claimed);
    wf_company_leave();
}

static void start_sleeping_alone(void) {
    begin();
    wf_ready(NULL, world_g(sleep_alone));
    world_task(run_late_timers);
}

/* ---- The alarm: however its setters are interleaved, it rings by the earliest request. ---- */

static void sleep_on_alarm(struct wf_g *none) {
    struct wf_alarm *alarm = &wf_sched.sysmon_alarm;
    wf_alarm_forget(alarm);
    world_announce(&state.event);
    wf_alarm_arm(alarm, WF_NEVER);
    wf_sys(epoll_wait, WF_OWN_SYSMON, NULL, 1, -1);
    model_require(model_now < DEADLINE_NS + WF_SECOND);
}

static void ask_for_late_alarm(struct wf_g *none) {
    world_await(&state.event);
    wf_alarm_by(&wf_sched.sysmon_alarm, DEADLINE_NS + WF_SECOND);
}

static void ask_for_early_alarm(struct wf_g *none) {
    world_await(&state.event);
    wf_alarm_by(&wf_sched.sysmon_alarm, DEADLINE_NS);
}

static void start_setting_alarms(void) {
    begin();
    world_task(sleep_on_alarm);
    world_task(ask_for_late_alarm);
    world_task(ask_for_early_alarm);
}

const struct scenario scenarios[] = {
    {"steal", 3, 0, false, start_stealing, each_was_taken_once},
    {"park", 2, 2, false, start_parking, NULL},
    {"interrupt", 2, 1, false, start_interrupting, NULL},
    {"inject", 3, 1, false, start_injecting, NULL},
    {"offer", 2, 2, false, start_offering, NULL},
    {"mutex", 4, 0, false, start_locking, NULL},
    {"starvation", 3, 0, false, start_starving, NULL},
    {"timeout", 2, 1, false, start_timing_out, both_agree},
    {"syscall", 2, 1, true, start_calling, NULL},
    {"alarm", 3, 0, false, start_setting_alarms, NULL},
    {"solo", 3, 1, false, start_counting, all_counted},
    {"solo-timer", 3, 1, false, start_sleeping_alone, NULL},
    {0},
};
