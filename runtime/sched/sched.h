/* The scheduler, as the rest of weft uses it.
 *
 * A G calls these between wf_enter and wf_leave, or from the gate; either keeps it from being
 * preempted. `g` is the calling G unless the text says otherwise. `self` is the calling M, or NULL
 * in a task that is not one. A function that blocks may return on another M. */
#ifndef WF_SCHED_SCHED_H
#define WF_SCHED_SCHED_H

#include "runtime/arch/divert.h"
#include "runtime/sched/record.h"

#include <signal.h>

#define WF_MAX_PROCS 1024
#define WF_FIRST_VIRTUAL_TID (1 << 22)

/* glibc keeps signal 33 from programs, so the kernel's is free for kicking Ms. When the limit on
 * queued signals refuses it, SIGFPE stands in: that one is never refused, and a real fault that it
 * swallows happens again. */
#define WF_SIGKICK 33
#define WF_SIGKICK_SPARE SIGFPE
#define WF_SIGNAL_BIT(signal) (1UL << ((signal)-1))

/* The signals that an M never blocks. */
#define WF_RESERVED_SIGNALS                                                                        \
    (WF_SIGNAL_BIT(SIGSYS) | WF_SIGNAL_BIT(SIGSEGV) | WF_SIGNAL_BIT(SIGBUS) |                      \
     WF_SIGNAL_BIT(SIGFPE) | WF_SIGNAL_BIT(SIGILL) | WF_SIGNAL_BIT(SIGTRAP) |                      \
     WF_SIGNAL_BIT(WF_SIGKICK))

/* Sets the calling task's real signal mask and returns the old one. */
static inline uint64_t wf_set_task_mask(uint64_t mask) {
    uint64_t old = 0;
    wf_sys(rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

/* ---- Start-up: boot.c ---- */

struct wf_config {
    unsigned procs;
    size_t g_size; /* of the caller's own record, which starts with a struct wf_g */
    bool shake;
    uint64_t seed;
    void (*signals_arrived)(struct wf_m *sysmon); /* sysmon and the leader call it */
    /* sysmon calls it at each tick. It returns the time by which it wants another, or WF_NEVER. */
    int64_t (*watch)(int64_t now, bool busy);
};

/* How a cause starts if it may pass. */
#define WF_SHORTAGE "the process is short of "

/* Does all that can fail, with every signal blocked and while the process has one task. Returns
 * the G that the caller is about to become, or NULL with the cause in *why and nothing changed. */
struct wf_g *wf_runtime_prepare(const struct wf_config *config, const char **why);

/* Makes the caller that G, once the signal handlers are in place. Returns as from wf_enter. */
void wf_runtime_start(struct wf_g *main);

/* In a fork child: forgets the runtime. */
void wf_runtime_forget(void);

int wf_pid(void);
unsigned wf_procs(void);

/* Changes that, to a number from 1 to WF_MAX_PROCS, unless memory is short. Waits, unless it is
 * interrupted, until no more Ps than that are running. */
bool wf_set_procs(struct wf_g *g, unsigned procs);

struct wf_g *wf_main_g(void);

/* The sum of a counter in counters.def or of "global_locks", or -1 for another name. */
long wf_counter(const char *name);

/* ---- Critical sections ---- */

static inline struct wf_g *wf_current(void) {
    return (struct wf_g *)wf_current_frame;
}

static inline struct wf_m *wf_m_of(const struct wf_g *g) {
    return g ? g->m : NULL;
}

static inline void wf_enter_briefly(struct wf_g *g) {
    g->frame.busy = true;
    wf_compiler_fence();
}

static inline void wf_enter(struct wf_g *g) {
    wf_probe_stack();
    wf_enter_briefly(g);
}

/* Returns whether the G must pass through the gate before it goes on. */
static inline bool wf_leave(struct wf_g *g) {
    wf_compiler_fence();
    g->frame.busy = false;
    wf_compiler_fence();
    return wf_load(&g->frame.attention);
}

static inline bool wf_interrupted(const struct wf_g *g) {
    return wf_load(&g->frame.attention) & WF_ATTEND_INTERRUPT;
}

/* ---- Lifetimes: gtable.c and switch.c ---- */

/* A G that has a tid and has not started, or NULL. The caller fills in frame.regs and
 * context.tls; its own fields after the struct wf_g are as the last user left them. */
struct wf_g *wf_g_new(struct wf_g *parent);

/* Takes back one that will not be started. */
void wf_g_discard(struct wf_m *self, struct wf_g *g);

/* The first thing that a new G does. */
void wf_finish_first_switch(struct wf_m *m);

/* From here on nobody finds the G, and it touches neither its stack nor its TLS. */
void wf_g_withdraw(struct wf_g *g);

/* Ends the run of a G that has no tid any more. Returns the G to run next, or NULL, which the
 * caller passes to one of the two below. */
struct wf_g *wf_g_end(struct wf_g *g);
_Noreturn void wf_g_exit_to(struct wf_g *g, struct wf_g *next);

/* Returns as `next`, an unbound G that has never run, on g's stack and with its TLS. */
void wf_g_become(struct wf_g *g, struct wf_g *next);

/* The live G with this tid, or NULL. It may exit at any time: check its tid under a lock. */
struct wf_g *wf_g_find(long tid);

/* The first live G whose index is at least *index, which is then moved past it. */
struct wf_g *wf_g_next(uint32_t *index);

/* Where the Gs are, for a reader in another process. No field changes after start-up. */
struct wf_g_table {
    char **slabs;
    const uint32_t *count; /* a multiple of slab_gs */
    uint32_t slab_gs, stride;
};
struct wf_g_table wf_g_table(void);

/* A G that is using a CPU, chosen at random, or else the one that did so last. May be NULL. */
struct wf_g *wf_g_latest_on_cpu(struct wf_m *self);

/* For a signal handler: one of the running Gs, at random. It may be the M's own, and is if the
 * draw falls on one that has blocked. */
struct wf_g *wf_g_sample_running(struct wf_m *self);

/* Any G's CPU time, which never goes back. */
int64_t wf_g_cpu_time(struct wf_g *g);

/* ---- Switching: switch.c and ready.c ---- */

/* Queues a G that the caller has made or claimed, to run next. */
void wf_ready(struct wf_m *self, struct wf_g *g);

/* Likewise for a G that the caller has just made. */
void wf_ready_new(struct wf_m *self, struct wf_g *g);

/* Likewise for a list of them, which it empties. */
void wf_ready_all(struct wf_m *self, struct wf_list *claimed);

/* Likewise for Gs that would only fight the caller for a lock: no thief takes them until sysmon
 * finds that they have waited. */
void wf_ready_contenders(struct wf_m *self, struct wf_list *claimed);

/* Moving a G to another CPU costs about this much in cache misses; shorter runs stay together. */
#define WF_FINE_RUN_NS 1500

/* `g` is any G. */
static inline bool wf_runs_briefly(const struct wf_g *g) {
    return wf_load(&g->typical_run) <= WF_FINE_RUN_NS;
}

/* Says that this much of the present run is no reason to give it a CPU of its own. */
static inline void wf_discount(struct wf_g *g, int64_t ns) {
    g->m->overhead += ns;
}

/* sched_yield. */
void wf_yield(struct wf_g *g);

/* Lets the Gs that are ready, or have input, run first, as if g had blocked and been woken. */
void wf_take_turns(struct wf_g *g);

/* g is about to wait for the end of the G with this TLS base. If that one has yet to start here, it
 * goes next, so that a tree of threads is walked depth first. If it will probably end at once, it
 * runs now, which saves the wait. */
void wf_favour(struct wf_g *g, uintptr_t tls);

/* Answers WF_ATTEND_RESCHEDULE. */
void wf_reschedule(struct wf_g *g);

/* Under WEFT_SHAKE: perhaps switches, or wastes some time. */
void wf_shake(struct wf_g *g);

/* Whether its own P has other Gs to run. */
static inline bool wf_others_runnable(const struct wf_g *g) {
    return g->m->p && wf_runq_has_work(&g->m->p->runq);
}

/* Whether another P is running a G, which may be about to release a lock. `g` may be NULL. */
bool wf_others_running(const struct wf_g *g);

/* ---- Parking: park.c ----
 *
 * A G parks under a lock, and whoever wakes it claims it under the same lock, so exactly one
 * waker wins without an atomic of its own:
 *
 *   G:      wf_park_lock, check the condition, wf_park_commit, unlock, wf_park
 *   waker:  lock, change the condition, wf_claim, unlock, wf_ready
 *
 * The waker may queue the G before it has left its M. Whoever takes it from the queue waits for
 * on_cpu to clear, which releases the saved registers.
 *
 * Timers and interruptions find the lock through g->wait_lock. The G stores that before it takes
 * the lock, and reads its attention word after; an interrupter sets the word and then reads
 * wait_lock. Both have a full fence between, so one of them sees the other. Any park may end for
 * no reason. */

static inline void wf_park_lock(struct wf_g *g, struct wf_lock *lock, enum wf_rank rank) {
    wf_store(&g->wait_lock, lock);
    wf_lock(lock, rank);
}

/* False if the G has been interrupted, and must not call wf_park. */
static inline bool wf_park_commit(struct wf_g *g, struct wf_lock *lock) {
    if (wf_unlikely(wf_interrupted(g))) return false;
    wf_store(&g->parked_on, lock);
    return true;
}

/* `g` is the G to wake. True if the caller now owns it. */
static inline bool wf_claim(struct wf_g *g, const struct wf_lock *lock) {
    if (wf_load(&g->parked_on) != lock) return false;
    wf_store(&g->parked_on, NULL);
    return true;
}

/* Returns whether the deadline has passed. */
bool wf_park(struct wf_g *g, struct wf_deadline deadline);

enum wf_wake { WF_WOKEN, WF_TIMED_OUT, WF_INTERRUPTED };

/* Parks until another G calls wf_poke, unless one has since the last such wake-up. */
enum wf_wake wf_sleep(struct wf_g *g, struct wf_deadline deadline);

/* `g` is the G to wake. True if the caller now owns it. */
bool wf_poke(struct wf_g *g);

/* Sets WF_ATTEND_INTERRUPT in any G, and makes it notice: ends its park or its kernel call, or
 * sends it into the gate. */
void wf_interrupt(struct wf_m *self, struct wf_g *g);

/* Likewise, but only a park is ended: a G that runs, or is in the kernel, is left alone. Returns
 * whether that was enough to make it notice. */
bool wf_interrupt_park(struct wf_m *self, struct wf_g *g);

/* ---- Calls that may block in the kernel: kernel.c ---- */

/* Makes the call while other Gs go on. `slow` gives the P away at once. If weft itself cut the
 * call short, returns -WF_ERESTARTSYS or -WF_ERESTARTNOINTR, or -EINTR and sets *kicked. */
long wf_kernel_call(struct wf_g *g, const struct wf_call *call, bool slow, bool *kicked);

/* Answers WF_ATTEND_MAKE_WAY, for a call that was first called back `waited` ago. */
void wf_make_way(struct wf_g *g, int64_t waited);

/* Brackets code that must be free of kicks and may block, for calls with special needs. */
void wf_kernel_enter(struct wf_g *g);
void wf_kernel_leave(struct wf_g *g);

/* ---- Ms: machine.c, kick.c, bind.c and filters.c ---- */

/* For a signal handler: the M that it runs on, or NULL in another task. */
struct wf_m *wf_m_interrupted(const ucontext_t *context);

/* For the handler of a kick, or of any other signal that may have ended a kernel call. */
void wf_m_kicked(struct wf_m *m, ucontext_t *context, bool was_kick);

/* Runs function(argument) on another M, perhaps inside a signal handler, and waits. */
long wf_m_call(struct wf_m *self, struct wf_m *m, long (*function)(void *), void *argument);

/* Runs function(argument), which may block, on the kernel task that is the parent of g's children,
 * with no kicks. Returns its result, or -EAGAIN if there is no such task to be had. */
long wf_on_own_task(struct wf_g *g, long (*function)(void *), void *argument);

/* Makes a system call once on each of weft's tasks that no live G is bound to. Returns one of the
 * results; a mixture of success and failure is fatal. */
long wf_broadcast(struct wf_m *self, const struct wf_call *call);

struct wf_m *wf_leader(void);
struct wf_m *wf_sysmon(void);

/* Says that the program has a seccomp filter. A G whose M it kills gets WF_ATTEND_END. */
void wf_expect_killed_ms(void);

/* What such a filter must know: where weft's own calls come from, and how it makes an M. */
struct wf_text {
    uintptr_t start;
    size_t size;
};
struct wf_text wf_own_text(void);
#define WF_M_CLONE_FLAGS                                                                           \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

/* The real mask that an M has, but for moments. */
uint64_t wf_m_mask(const struct wf_m *m);

/* The signals that every M leaves unblocked besides the reserved ones. The set only grows. */
uint64_t wf_open_signals(void);
void wf_open_signals_add(uint64_t set);

/* Sets those that the calling M leaves unblocked for its bound G. The second is for a signal
 * handler, and blocks them all again; `set` includes them. */
void wf_m_open_to_own(struct wf_m *m, uint64_t set);
void wf_m_close_to_own(struct wf_m *m, uint64_t set, ucontext_t *context);

/* For sysmon: runs function(argument) on a task that has a descriptor table of its own, so that it
 * can open files without taking a number from under the program. Returns the CPU time that this
 * took. If no such task can be made, the function is not run. */
int64_t wf_aside(void (*function)(void *), void *argument);

/* Makes sysmon call signals_arrived. Safe in a signal handler. */
void wf_sysmon_signal(void);

/* Gives `target`, which may be any G, an M of its own, and returns that, or NULL if there is
 * none to be had. The main G gets the leader. If `target` is the caller, returns on that M. */
struct wf_m *wf_bind(struct wf_g *g, struct wf_g *target, enum wf_binding reason);

/* Gives a G that has not started a copy of its bound parent's task, if it should inherit that.
 * False if the kernel refuses. */
bool wf_bind_child(struct wf_g *parent, struct wf_g *child);

/* Says that every task now has the state for which g was bound, so its children need not be. */
static inline void wf_binding_shared(struct wf_g *g, enum wf_binding reason) {
    wf_and(&g->heritage, ~(1U << reason));
}

bool wf_any_bound(void);

/* Calls visit(m, argument) for the M of each bound G. */
void wf_each_bound_m(void (*visit)(struct wf_m *m, void *argument), void *argument);

/* The G that is bound to this kernel task, or NULL. */
struct wf_g *wf_g_bound_to(long task);

static inline bool wf_on_own_m(const struct wf_g *g) {
    return wf_load(&g->bound) == g->m;
}

#endif
