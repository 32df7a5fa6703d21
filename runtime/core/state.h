/* What the whole process has one of: its Ps, its Ms and the global queue.
 *
 * The lists of all Ps and all Ms only grow, and their members are never unmapped. So they can be
 * walked at any time without a lock, in a signal handler too. */
#ifndef WF_CORE_STATE_H
#define WF_CORE_STATE_H

#include "runtime/core/types.h"
#include "runtime/fd/alarm.h"

#define WF_MAX_PROCS 1024

struct wf_config {
    unsigned procs;
    size_t g_size; /* of the caller's own record, which starts with a struct wf_g */
    bool shake;
    uint64_t seed;
    void (*signals_arrived)(struct wf_m *sysmon); /* sysmon and the leader call it */
    /* sysmon calls it at each tick. It returns the time by which it wants another, or WF_NEVER. */
    int64_t (*watch)(int64_t now, bool busy);
};

struct wf_sched {
    /* No writes after start-up, but for the rare ones marked atomic. */
    struct wf_config config;
    struct wf_p *ps;
    struct wf_m *leader, *sysmon;
    struct wf_g *main;
    struct wf_m *all_ms;           /* atomic */
    void (*m_body)(struct wf_m *); /* what an M that runs Gs does: see policy/idle.h */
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
    uint32_t excess_ps;          /* written under lock: how many of those must still retire */
    uint32_t asked_ps, spare_ps; /* written under lock: the program's, and more for stalls.c */
    uint32_t bound_ms;           /* atomic */
    uint32_t spinning;           /* atomic: Ms that look for work */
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

/* Whether a G waits in any queue, global or local. */
static inline bool wf_any_work(void) {
    bool waiting = wf_global_work();
    WF_EACH_P(p) waiting |= wf_runq_has_work(&p->runq);
    return waiting;
}

/* Whether more Ms are idle than there are Ps. */
static inline bool wf_surplus_ms(void) {
    return wf_load(&wf_sched.idle_ms.length) > wf_load(&wf_sched.procs);
}

static inline uint32_t wf_random(struct wf_m *m) {
    m->random = m->random * 6364136223846793005UL + 1442695040888963407UL;
    return (uint32_t)(m->random >> 32);
}

/* What follows is for the shim, which does not look into wf_sched. Any context will do. */

int wf_pid(void);
unsigned wf_procs(void); /* the number that the program has asked for */
struct wf_g *wf_main_g(void);
struct wf_m *wf_leader(void);
struct wf_m *wf_sysmon(void);

/* The sum of a counter in counters.def or of "global_locks", or -1 for another name. */
long wf_counter(const char *name);

#endif
