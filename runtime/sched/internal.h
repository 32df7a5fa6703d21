/* What the scheduler's files share among themselves. */
#ifndef WF_SCHED_INTERNAL_H
#define WF_SCHED_INTERNAL_H

#include "runtime/base/report.h"
#include "runtime/poll/alarm.h"
#include "runtime/sched/sched.h"

/* Waking an M costs about this much, so a shorter wait is not worth one. */
#define WF_WAKE_COST_NS (3 * WF_US)
/* Runs that were expected to be brief never take this long together. */
#define WF_SURPRISE_NS (5 * WF_US)
/* A G whose runs are shorter is light: it may displace a hog, and its P is attentive. */
#define WF_LIGHT_RUN_NS (50 * WF_US)
/* A G that has run this long without blocking is a hog. */
#define WF_HOG_NS WF_MS
/* A hog keeps its P at least this long. */
#define WF_MIN_RUN_NS (100 * WF_US)
/* The time slice when Gs wait. Programs that spin were tuned on the kernel's, which is no longer.
 */
#define WF_SLICE_NS (3 * WF_MS)
/* Slices count CPU time, but no run lasts longer than this while Gs wait. */
#define WF_LONGEST_RUN_NS (10 * WF_MS)
/* Timers that fall this close together are served by one wake-up. */
#define WF_TIMER_SLACK_NS (10 * WF_US)
/* sysmon's longest tick while a G might be waiting beside an idle P. */
#define WF_TICK_NS WF_MS
/* sysmon ticks within this time after a G has parked, so that config.watch sees it. */
#define WF_WATCH_NS (500 * WF_MS)
struct wf_sched {
    /* No writes after start-up, but for the rare ones marked atomic. */
    struct wf_config config;
    struct wf_p *ps;
    struct wf_m *leader, *sysmon;
    struct wf_g *main;
    struct wf_m *all_ms; /* atomic */
    int pid;
    uint64_t open_signals; /* atomic: see masks.c */
    bool poller_used;      /* atomic: some G has waited for a descriptor */
    bool resting;          /* atomic: sysmon's next tick is far off */
    bool short_of_ms;      /* atomic: sysmon has failed to make an M since it last looked */
    bool exact_clocks;     /* atomic: every switch reads the clock */
    bool ms_may_die;       /* atomic: see filters.c */
    bool loose_seen;       /* atomic: some M runs a G without a P */

    struct wf_lock lock WF_OWN_LINE;
    struct wf_list idle_ps, idle_ms, ended_ms; /* guarded by lock */
    struct wf_list retired_ps;                 /* guarded by lock: out of use since wf_set_procs */
    uint32_t procs; /* written under lock: the Ps in use. config.procs counts the retired too. */
    uint32_t excess_ps;         /* written under lock: how many of those must still retire */
    uint32_t asked_ps, lent_ps; /* written under lock: the program's, and more for stalls.c */
    uint32_t bound_ms;          /* atomic */
    uint32_t spinning;          /* atomic: Ms that look for work */
    int32_t retake_score; /* atomic: positive while retaken Ms have mostly been truly blocked */
    bool polling;         /* atomic: an M blocks on the poller */

    /* The global queue. Hogs wait behind all other Gs: see hogs.c. */
    struct wf_lock queue_lock WF_OWN_LINE;
    struct wf_list woken; /* guarded by queue_lock */
    uint32_t hogs;        /* likewise: how many wait in the lists of all Ps */

    struct wf_alarm poller_alarm, sysmon_alarm;
};
extern WF_NEAR struct wf_sched wf_sched;

#define WF_EACH_P(p)                                                                               \
    for (struct wf_p *p = wf_sched.ps; p < wf_sched.ps + wf_load(&wf_sched.config.procs); p++)
#define WF_EACH_M(m) for (struct wf_m *m = wf_load_acquire(&wf_sched.all_ms); m; m = m->next)

static inline struct wf_p *wf_nth_p(uint32_t n) {
    return &wf_sched.ps[n % wf_sched.config.procs];
}

static inline struct wf_g *wf_g_pop(struct wf_list *list) {
    struct wf_link *link = wf_list_pop(list);
    return link ? wf_container(link, struct wf_g, link) : NULL;
}

static inline bool wf_any_idle_p(void) {
    return wf_load(&wf_sched.idle_ps.length);
}

static inline bool wf_global_work(void) {
    return wf_load(&wf_sched.woken.length) || wf_load(&wf_sched.hogs);
}

static inline uint32_t wf_random(struct wf_m *m) {
    m->random = m->random * 6364136223846793005UL + 1442695040888963407UL;
    return (uint32_t)(m->random >> 32);
}

/* With hundreds of threads, each one's lines have left the cache by its next turn: stacks lie at
 * the same offset in their pages, so they compete for the same few sets. These fetch them ahead, in
 * two steps, since the record holds the other addresses. Any G that ever existed may be passed. */
static inline void wf_prefetch_record(const struct wf_g *g) {
    for (size_t at = offsetof(struct wf_g, frame.regs.sp); at < sizeof *g; at += WF_CACHE_LINE)
        __builtin_prefetch((const char *)g + at, 1);
}

static inline void wf_prefetch_memory(const struct wf_g *g) {
    const char *sp = wf_load(&g->context.sp);
    if (!sp) sp = (const char *)wf_load(&g->frame.regs.sp) - 5 * WF_CACHE_LINE; /* it is new */
#pragma GCC unroll 8
    for (int line = -1; line < 6; line++) __builtin_prefetch(sp + line * WF_CACHE_LINE, 1);
    __builtin_prefetch(wf_current_frame_in(wf_load(&g->context.tls)));
    __builtin_prefetch((void *)g->context.tls);
}

/* Whether more Ms are idle than there are Ps. */
static inline bool wf_surplus_ms(void) {
    return wf_load(&wf_sched.idle_ms.length) > wf_load(&wf_sched.procs);
}

/* Tells an M that waits for its note to end. */
static inline void wf_m_retire(struct wf_m *m) {
    m->retire = true;
    wf_note_post(&m->note);
}

/* fairness.c. The first is due at p->check_at, and may return a G to run. The second may queue Gs.
 */
struct wf_g *wf_look_around(struct wf_m *m, struct wf_p *p, int64_t now);
bool wf_others_want_a_turn(struct wf_m *m);
/* For a P that has nothing else queued and yet does not go idle. */
struct wf_g *wf_take_polled(struct wf_m *m, int64_t now);

/* masks.c. sysmon takes no signal that it need not, and keeps weft's own in its queue. */
#define WF_SYSMON_MASK (~WF_SIGNAL_BIT(SIGSYS))
static inline void wf_m_follow_open_signals(struct wf_m *m) {
    if (wf_likely(m->open_to_all == wf_load(&wf_sched.open_signals))) return;
    m->open_to_all = wf_load(&wf_sched.open_signals);
    wf_set_task_mask(wf_m_mask(m));
}

/* filters.c: for sysmon, now and then. */
void wf_ms_call_roll(struct wf_m *sysmon);

/* hogs.c. With `may_run_on`, the caller's own G is a hog that could simply have another slice. */
void wf_queue_hog(struct wf_p *p, struct wf_g *g);
struct wf_g *wf_take_hog(struct wf_m *m, bool may_run_on);

/* gtable.c */
bool wf_gtable_init(void);
struct wf_g *wf_g_take_main(struct wf_m *self);

/* cputime.c: the CPU time of a run that has lasted `elapsed`. The second also ends its account. */
int64_t wf_run_so_far(const struct wf_m *m, int64_t elapsed);
int64_t wf_charge_long_run(struct wf_m *m, struct wf_g *g, int64_t now);

void wf_make_clocks_exact(void);

static inline int64_t wf_charge(struct wf_m *m, struct wf_g *g, int64_t now) {
    int64_t run = now - m->run_start;
    if (wf_unlikely((uint64_t)run > WF_MIN_RUN_NS || m->unsettled))
        return wf_charge_long_run(m, g, now);
    m->cpu_charged += run;
    wf_store(&m->run_start, now);
    if (g) wf_store(&g->cpu_time, g->cpu_time + run);
    return run;
}

/* Starts a new run of the same G, and leaves the reading of the clock to the end of that. */
static inline void wf_charge_later(struct wf_m *m, int64_t now) {
    wf_store(&m->unclocked.allowance, 0);
    wf_store(&m->unsettled, m->unsettled + now - m->run_start);
    wf_store_release(&m->run_start, now);
}

/* switch.c */
void wf_switch_away(struct wf_g *g);
void wf_run_from_m(struct wf_m *m, struct wf_g *g);

/* ready.c */
void wf_queue_overflow(struct wf_p *p, struct wf_g *g);
void wf_queue_all(struct wf_m *m, struct wf_list *claimed);
void wf_inject(struct wf_m *self, struct wf_list *claimed);
struct wf_g *wf_take_woken(struct wf_p *p);
void wf_before_long_run(struct wf_m *m, const struct wf_g *g);

static inline void wf_queue_local(struct wf_p *p, struct wf_g *g) {
    if (wf_unlikely(!wf_runq_put(&p->runq, g))) wf_queue_overflow(p, g);
}

static inline void wf_demote_runnext(struct wf_p *p) {
    struct wf_g *g = wf_runq_swap_next(&p->runq, NULL);
    if (g) wf_queue_local(p, g);
}

static inline struct wf_g *wf_take_local(struct wf_p *p) {
    struct wf_g *g = wf_runq_swap_next(&p->runq, NULL);
    return g ? g : wf_runq_get(&p->runq);
}

/* procs.c */
bool wf_ps_resize_locked(unsigned asked, unsigned lent); /* false if memory is short */
void wf_lend_ps(struct wf_m *sysmon, unsigned count);
bool wf_p_acquire(struct wf_m *m);
void wf_p_release(struct wf_m *m);
void wf_p_hand_off(struct wf_m *self, struct wf_p *p);
void wf_wake_p(struct wf_m *self);
bool wf_p_attentive(const struct wf_p *p, int64_t now);
bool wf_p_hogged(const struct wf_p *p, int64_t now);
bool wf_all_ps_hogged(int64_t now);

/* idle.c */
struct wf_g *wf_find_work(struct wf_m *m);
struct wf_g *wf_steal_surplus(struct wf_m *m);

/* machine.c */
struct wf_m *wf_m_new(void);
struct wf_m *wf_m_spawn(struct wf_m *self, void (*body)(struct wf_m *));
bool wf_m_may_spawn(const struct wf_m *self);
void wf_m_schedule(struct wf_m *m);
long wf_m_take_task(struct wf_m *m);
struct wf_m *wf_m_take_idle(void);
struct wf_m *wf_m_take_clean(struct wf_m *self); /* an idle one, or else a new one */
void wf_m_rest(struct wf_m *m);
void wf_m_lose_g(struct wf_m *m); /* the G that it was bound to, or stood in for, has ended */
_Noreturn void wf_m_exit(struct wf_m *m);
bool wf_ms_retire(int64_t now);
void wf_ms_freeze(bool frozen);

/* kernel.c: the M stops running a G without a P. */
static inline void wf_not_loose(struct wf_m *m) {
    if (wf_likely(!m->loose)) return;
    m->loose = false;
    wf_company_leave();
}

/* bind.c: the M has no G any more, if it ever had one. */
void wf_m_unbound(struct wf_m *m);

/* What a dedicated M without a G is to do. */
struct wf_errand {
    long (*function)(void *);
    void *argument;
    long result;
};

/* stand_in.c. The first three are what those Ms do; each returns when the M has a G or must end. */
void wf_stand_in(struct wf_m *m);
void wf_leader_stand_in(struct wf_m *leader);
void wf_leader_outlive_main(struct wf_m *leader);
struct wf_m *wf_stand_in_take_locked(struct wf_g *g); /* under g->lock; NULL if it has none */
void wf_leader_alert(void);                           /* it has an errand, or no longer stands in */
void wf_leader_kick(void);
void wf_leader_note_kick(void);

/* shortage.c: for sysmon, when it has failed to make an M. */
void wf_call_back_an_m(struct wf_m *sysmon);

/* kick.c */
bool wf_m_kick(struct wf_m *m, uint32_t state);
void wf_m_serve(struct wf_m *m);

/* park.c */
bool wf_unpark(struct wf_g *g);

/* timers.c */
bool wf_timer_start(struct wf_p *p, struct wf_g *g, int64_t when);
bool wf_timer_stop(struct wf_p *p, struct wf_g *g);
void wf_timers_expire(struct wf_p *p, int64_t now, struct wf_list *claimed);
int64_t wf_timers_earliest(void);
void wf_timers_cover(int64_t when);
void wf_timers_watch_clock(void);
void wf_timers_clock_changed(struct wf_m *self);

/* netpoll.c */
long wf_netpoll_fetch(struct wf_m *m, bool block);
void wf_netpoll_announce(struct wf_m *m, long count, struct wf_list *claimed);

static inline void wf_netpoll(struct wf_m *m, struct wf_list *claimed) {
    wf_netpoll_announce(m, wf_netpoll_fetch(m, false), claimed);
}

/* stalls.c: call at each tick, before p->seen_run changes. Returns whether it needs another. */
bool wf_cover_stalls(struct wf_m *sysmon, int64_t now);

/* sysmon.c */
void wf_sysmon_run(struct wf_m *m);
void wf_sysmon_by(int64_t when);
void wf_sysmon_rouse(void);

/* Call after making work that only sysmon might notice. */
static inline void wf_sysmon_watch(void) {
    wf_compiler_fence(); /* sysmon supplies the other half of the fence, with membarrier */
    if (wf_unlikely(wf_load(&wf_sched.resting))) wf_sysmon_rouse();
}

#endif
