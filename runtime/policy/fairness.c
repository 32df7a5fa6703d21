#include "runtime/policy/fairness.h"

#include "runtime/policy/hogs.h"
#include "runtime/policy/ready.h"
#include "runtime/poll/netpoll.h"
#include "runtime/sched/queue.h"
#include "runtime/task/masks.h"
#include "runtime/time/timers.h"

#define CHECK_INTERVAL_NS (10 * WF_US)
#define POLL_INTERVAL_NS (200 * WF_US)
#define LONGEST_POLL_INTERVAL_NS WF_MS  /* while the queue is long anyway */
#define ROTATE_INTERVAL_NS (50 * WF_US) /* how long runnext may keep the ring waiting */
#define LEVEL_INTERVAL_NS (200 * WF_US)
#define SOLO_PATIENCE_NS (300 * WF_US)

static void shuffle(struct wf_m *m, struct wf_p *p) {
    wf_demote_runnext(p);
    struct wf_g *g;
    for (uint32_t turns = wf_random(m) % (wf_runq_length(&p->runq) % 16 + 1);
         turns && (g = wf_runq_get(&p->runq)); turns--)
        wf_queue_local(p, g);
    p->check_at = 0;
}

/* Gs that keep waking each other go to the back of the ring. But a lock's waiters also wake each
 * other in a chain, and would then leave at the rate of one for each lap of the ring. So a G that
 * has waited long keeps its place, and only lets one G pass. Returns whether it should. */
static bool rotate(struct wf_p *p, int64_t now) {
    p->rotated_at = now;
    const struct wf_g *next = wf_runq_length(&p->runq) ? wf_load(&p->runq.next) : NULL;
    if (next && now - wf_load(&next->since) > WF_HOG_NS && now - p->ring_led_at < WF_LONGEST_RUN_NS)
        return true;
    p->ring_led_at = now;
    if (next) wf_demote_runnext(p);
    return false;
}

static void poll_every(int64_t interval, struct wf_m *m, int64_t now, struct wf_list *claimed) {
    if (!wf_load(&wf_sched.poller_used) || now - m->p->polled_at <= interval) return;
    wf_store(&m->p->polled_at, now);
    wf_netpoll(m, claimed);
}

static void poll_if_due(struct wf_m *m, int64_t now, struct wf_list *claimed) {
    bool busy = wf_runq_length(&m->p->runq) >= WF_RUNQ_BATCH / 2;
    poll_every(busy ? LONGEST_POLL_INTERVAL_NS : POLL_INTERVAL_NS, m, now, claimed);
}

struct wf_g *wf_take_polled(struct wf_m *m, int64_t now) {
    if (wf_load(&wf_sched.polling)) return NULL;
    struct wf_list claimed = {0};
    poll_every(CHECK_INTERVAL_NS, m, now, &claimed);
    if (!claimed.head) return NULL;
    wf_queue_all(m, &claimed);
    return wf_take_local(m->p);
}

static struct wf_g *take_global_in_turn(struct wf_m *m, struct wf_p *p, int64_t now) {
    if (!wf_load(&wf_sched.hogs)) {
        p->hog_served_at = now;
    } else if (now - p->hog_served_at > WF_SLICE_NS) {
        p->hog_served_at = now;
        struct wf_g *hog = wf_take_hog(m, false);
        if (hog) return hog;
    }
    p->global_turn = !p->global_turn;
    bool room = wf_runq_length(&p->runq) <= WF_RUNQ_BATCH; /* for a batch, to spare the lock */
    if (!p->global_turn || !(room || now - p->global_at > POLL_INTERVAL_NS)) return NULL;
    p->global_at = now;
    return wf_take_woken(p);
}

struct wf_g *wf_look_around(struct wf_m *m, struct wf_p *p, int64_t now) {
    p->check_at = now + CHECK_INTERVAL_NS;
    wf_m_follow_open_signals(m);
    if (wf_sched.config.shake) shuffle(m, p);
    if (m->g && wf_may_go_solo(now, SOLO_PATIENCE_NS)) wf_go_solo(m);
    bool ring_first = now - p->rotated_at > ROTATE_INTERVAL_NS && rotate(p, now);
    struct wf_list claimed = {0};
    if (wf_load(&p->timer_next) != WF_NEVER) wf_timers_expire(p, wf_now(), &claimed);
    if (claimed.head || wf_runq_has_work(&p->runq)) poll_if_due(m, now, &claimed);
    wf_queue_all(m, &claimed);
    struct wf_g *g = take_global_in_turn(m, p, now);
    return g || !ring_first ? g : wf_runq_get(&p->runq);
}

/* Ps whose Gs only take turns never run dry, and so never steal. */
static void level_with_another(struct wf_m *m, struct wf_p *p) {
    p->levelled_at = m->run_start;
    struct wf_runq *other = &wf_nth_p(wf_random(m))->runq;
    struct wf_g *g;
    if (wf_runq_length(other) <= wf_runq_length(&p->runq) * 9 / 8 + 2 ||
        !wf_runq_grab(other, &g, 0, 1))
        return;
    m->count.steals++;
    wf_queue_local(p, g);
}

bool wf_others_want_a_turn(struct wf_m *m) {
    struct wf_p *p = m->p;
    if (m->run_start - p->levelled_at > LEVEL_INTERVAL_NS) level_with_another(m, p);
    if (wf_runq_has_work(&p->runq) || wf_load(&wf_sched.woken.length)) return true;
    if (wf_load(&wf_sched.polling)) return false;
    struct wf_list claimed = {0};
    int64_t now = wf_stamp();
    if (now - m->run_start > WF_LIGHT_RUN_NS) poll_if_due(m, now, &claimed);
    wf_queue_all(m, &claimed);
    return wf_runq_has_work(&p->runq);
}
