#include "runtime/policy/idle.h"

#include "runtime/core/cputime.h"
#include "runtime/policy/hogs.h"
#include "runtime/policy/next.h"
#include "runtime/policy/ready.h"
#include "runtime/poll/netpoll.h"
#include "runtime/sched/procs.h"
#include "runtime/sched/queue.h"
#include "runtime/task/machine.h"
#include "runtime/task/stand_in.h"
#include "runtime/time/timers.h"

/* A G is left to its own P for this long, in case its waker is about to block. */
#define GRACE_NS (2 * WF_US)
/* Each look at a busy P takes cache lines from it. */
#define LOOK_INTERVAL_NS WF_US
#define SHORTEST_SPIN_NS (4 * WF_US)
#define LONGEST_SPIN_NS (64 * WF_US)

static bool worth_stealing_from(const struct wf_p *victim, int64_t now) {
    if (!wf_runq_has_work(&victim->runq)) return false;
    const struct wf_m *owner = wf_load(&victim->m);
    if (!owner || wf_load(&victim->crowded) || wf_sched.config.shake) return true;
    if (wf_load(&victim->reserved)) return false;
    if (wf_runq_length(&victim->runq) && wf_load(&victim->typical_run) > WF_FINE_RUN_NS &&
        wf_load(&victim->offered))
        return true;
    return now - wf_max(wf_load(&owner->run_start), wf_load(&owner->woke_at)) > GRACE_NS;
}

static struct wf_g *steal_from(struct wf_m *m, struct wf_p *victim) {
    struct wf_g *g = wf_runq_steal(&m->p->runq, &victim->runq);
    if (!g) return NULL;
    if (wf_load(&victim->crowded)) wf_store(&victim->crowded, false);
    m->count.steals++;
    return g;
}

struct wf_g *wf_steal_surplus(struct wf_m *m) {
    struct wf_p *victim = wf_nth_p(wf_random(m));
    bool surplus = wf_runq_length(&victim->runq) > 1 || worth_stealing_from(victim, wf_stamp());
    return victim != m->p && surplus ? steal_from(m, victim) : NULL;
}

static struct wf_g *queue_and_take(struct wf_m *m, struct wf_list *claimed) {
    wf_queue_all(m, claimed);
    return wf_take_local(m->p);
}

static struct wf_g *steal_timers(struct wf_m *m) {
    if (wf_timers_earliest() == WF_NEVER) return NULL;
    struct wf_list claimed = {0};
    int64_t now = wf_now(), stamp = wf_stamp();
    WF_EACH_P(p) {
        if (wf_load(&p->timer_next) > now) continue;
        bool owner_will = p != m->p && wf_p_attentive(p, stamp) &&
                          now - wf_load(&p->timer_next) < WF_LIGHT_RUN_NS;
        if (!owner_will) wf_timers_expire(p, now, &claimed);
    }
    return queue_and_take(m, &claimed);
}

static struct wf_g *steal(struct wf_m *m, int64_t now) {
    for (uint32_t i = 0, first = wf_random(m) >> 1; i < wf_sched.config.procs; i++) {
        struct wf_p *victim = wf_nth_p(first + i);
        struct wf_g *g;
        if (victim != m->p && worth_stealing_from(victim, now) && (g = steal_from(m, victim)))
            return g;
    }
    return steal_timers(m);
}

static struct wf_g *poll_once(struct wf_m *m) {
    if (!wf_load(&wf_sched.poller_used)) return NULL;
    struct wf_list claimed = {0};
    wf_store(&m->p->polled_at, m->run_start);
    wf_netpoll(m, &claimed);
    /* An M that blocks on the poller would be woken by each write for work that is done here. */
    if (claimed.head && wf_load(&wf_sched.polling) && wf_p_attentive(m->p, wf_stamp()) &&
        wf_load(&wf_sched.poller_alarm.wanted) != WF_AT_ONCE)
        wf_alarm_by(&wf_sched.poller_alarm, WF_AT_ONCE);
    return queue_and_take(m, &claimed);
}

/* Whether some other P will soon ask the poller, having little else to do. */
static bool poller_attended(const struct wf_m *m, int64_t now) {
    WF_EACH_P(p)
    if (p != m->p && wf_p_attentive(p, now) && wf_runq_length(&p->runq) < 4) return true;
    return false;
}

static bool work_on_offer(void) {
    if (wf_global_work()) return true;
    WF_EACH_P(p) {
        bool invited = wf_load(&p->offered) || !wf_load(&p->m);
        if (invited && wf_runq_has_work(&p->runq)) return true;
    }
    return false;
}

static uint32_t busy_ps(void) {
    return wf_load(&wf_sched.procs) - wf_load(&wf_sched.idle_ps.length);
}

static void set_spinning(struct wf_m *m, bool spinning) {
    if (m->spinning == spinning) return;
    wf_store(&m->spinning, spinning);
    wf_add(&wf_sched.spinning, spinning ? 1 : -1);
}

static struct wf_g *take_global(struct wf_m *m) {
    struct wf_g *g = wf_take_woken(m->p);
    return g ? g : wf_take_hog(m, false);
}

static struct wf_g *spin(struct wf_m *m) {
    if (!m->spinning && 2 * wf_load(&wf_sched.spinning) >= busy_ps()) return NULL;
    set_spinning(m, true);
    for (int64_t began = wf_stamp(), now = began;;) {
        struct wf_g *g = take_global(m);
        if (!g) g = steal(m, now);
        if (!g && now != began && !poller_attended(m, now)) g = poll_once(m);
        if (g) return g;
        /* Only running Gs make work that is worth waiting for. */
        if (busy_ps() <= wf_load(&wf_sched.spinning) || now - began > m->spin_ns) return NULL;
        for (int64_t until = now + LOOK_INTERVAL_NS; (now = wf_stamp()) < until;) wf_pause();
    }
}

static struct wf_g *search(struct wf_m *m) {
    struct wf_p *p = m->p;
    struct wf_list claimed = {0};
    if (wf_load(&p->timer_next) != WF_NEVER) wf_timers_expire(p, wf_now(), &claimed);
    struct wf_g *g = queue_and_take(m, &claimed);
    if (!g) g = wf_take_woken(p);
    if (!g && !(m->spinning && poller_attended(m, wf_stamp()))) g = poll_once(m);
    if (!g && (g = wf_take_hog(m, false))) p->hog_served_at = m->run_start;
    return g ? g : spin(m);
}

/* One idle M waits for descriptors and for the earliest timer. False if this is not the one. */
static bool block_on_poller(struct wf_m *m) {
    bool descriptors = wf_load(&wf_sched.poller_used);
    if (!wf_any_idle_p() ||
        (descriptors ? poller_attended(m, wf_stamp()) : wf_timers_earliest() == WF_NEVER))
        return false;
    if (wf_load(&wf_sched.polling) || wf_swap(&wf_sched.polling, true)) return false;
    wf_alarm_forget(&wf_sched.poller_alarm);
    wf_alarm_arm(&wf_sched.poller_alarm,
                 work_on_offer() && !wf_load(&wf_sched.spinning)
                     ? WF_AT_ONCE
                     : wf_time_add(wf_timers_earliest(), WF_TIMER_SLACK_NS));
    struct wf_list claimed = {0};
    long events = wf_netpoll_fetch(m, true);
    m->sleeps++;
    wf_store_fenced(&wf_sched.polling, false);
    if (!wf_p_acquire(m)) wf_company_join(m);
    wf_netpoll_announce(m, events, &claimed);
    if (!m->p) {
        wf_company_leave();
        wf_inject(m, &claimed);
    } else if (claimed.head) {
        wf_store(&m->p->polled_at, wf_stamp());
        wf_queue_all(m, &claimed);
    } else {
        struct wf_g *g = steal_timers(m);
        if (g)
            wf_ready(m, g);
        else
            set_spinning(m, true);
    }
    return true;
}

/* Spins for longer if that would have saved the sleep, and else for less. */
static void rest(struct wf_m *m) {
    wf_timers_cover(wf_timers_earliest());
    int64_t began = wf_stamp();
    wf_m_rest(m);
    bool soon = wf_stamp() - began < LONGEST_SPIN_NS;
    m->spin_ns = soon ? wf_min(2 * m->spin_ns, LONGEST_SPIN_NS) : m->spin_ns / 2;
    m->spin_ns = wf_max(m->spin_ns, SHORTEST_SPIN_NS);
}

static struct wf_g *find_work(struct wf_m *m) {
    if (!m->p) wf_p_acquire(m);
    wf_not_loose(m);
    while (!m->dedicated) {
        if (m->p) {
            wf_not_solo(m);
            struct wf_g *g = search(m);
            if (g) {
                bool was_spinning = m->spinning;
                set_spinning(m, false);
                if (was_spinning && wf_any_idle_p() && work_on_offer()) wf_wake_p(m);
                return g;
            }
            wf_p_release(m);
            set_spinning(m, false);
            wf_charge(m, NULL, wf_stamp());
        }
        if (!wf_load(&wf_sched.spinning) && work_on_offer() && wf_p_acquire(m))
            set_spinning(m, true);
        else if (!block_on_poller(m))
            rest(m);
    }
    return NULL;
}

static void run_bound_g(struct wf_m *m) {
    for (struct wf_g *g; (g = wf_load_acquire(&m->bound_g));) {
        wf_run_from_m(m, g);
        wf_note_sleep(&m->note, WF_NEVER);
    }
    wf_m_unbound(m);
}

void wf_m_schedule(struct wf_m *m) {
    wf_note_sleep(&m->note, WF_NEVER);
    if (m->retire) return;
    for (struct wf_g *g; (g = m->held ? m->held : find_work(m));) {
        m->held = NULL;
        struct wf_m *bound = wf_load_acquire(&g->bound);
        if (bound)
            wf_note_post(&bound->note);
        else
            wf_run_from_m(m, g);
    }
    if (m != wf_sched.leader) wf_stand_in(m);
    run_bound_g(m);
}

void wf_leader_run(void *m) {
    wf_finish_first_switch(m);
    wf_not_loose(m);
    wf_leader_stand_in(m);
    wf_m_schedule(m);
    wf_leader_outlive_main(m);
    wf_m_exit(m);
}
