#include "runtime/policy/kernel.h"

#include "runtime/core/cputime.h"
#include "runtime/core/doorbell.h"
#include "runtime/sched/procs.h"
#include "runtime/task/kick.h"

#include <sys/resource.h>

/* A call that takes longer than this was worth giving the P away for. */
#define SLOW_CALL_NS (30 * WF_US)
#define SCORE_LIMIT 8
/* A call that blocked last time is checked only once in so many times. */
#define TRUSTED_CALLS 8
#define QUICK_CALLS_TO_FORGET 3
#define TIMED_CALLS 17 /* one in so many; a prime, so that it keeps step with no loop */
#define KNOWN_SLOW_BITS 6

/* Keys of calls that blocked when last timed. Atomic hints, which anyone may write. */
static WF_STATE uint32_t known_slow[1 << KNOWN_SLOW_BITS] WF_OWN_LINE;

static inline uint32_t key_of(const struct wf_call *call) {
    return (uint32_t)(call->arg[0] << 10 | (call->nr + 1));
}

static inline bool is_known_slow(const struct wf_call *call) {
    return wf_load(&known_slow[wf_hash(key_of(call), KNOWN_SLOW_BITS)]) == key_of(call);
}

static void set_known_slow(const struct wf_call *call, bool slow) {
    wf_store(&known_slow[wf_hash(key_of(call), KNOWN_SLOW_BITS)], slow ? key_of(call) : 0);
}

static inline uint32_t enter(struct wf_m *m) {
    for (unsigned round = 0;; wf_backoff(&round)) {
        uint32_t state = wf_load(&m->state) & ~WF_M_KICKED;
        uint32_t inside = (state + WF_M_SEQUENCE) | WF_M_SYSCALL;
        if (wf_likely(wf_cas(&m->state, &state, inside))) return inside;
    }
}

/* Returns whether sysmon has taken the P. */
static WF_NOINLINE bool leave_slow(struct wf_m *m) {
    for (unsigned round = 0;; wf_backoff(&round)) {
        uint32_t state = wf_load(&m->state) & ~WF_M_KICKED;
        if (state & WF_M_RETAKEN) wf_store(&m->p, NULL);
        if (wf_cas(&m->state, &state, state & ~(WF_M_SYSCALL | WF_M_RETAKEN)))
            return state & WF_M_RETAKEN;
    }
}

static void come_back(struct wf_g *g, bool blocked, int64_t now) {
    struct wf_m *m = g->m;
    if (m->dedicated) return;
    if (blocked) {
        wf_charge_later(m, now);
        if (m->woke_at) g->linger = WF_LIGHT_RUN_NS; /* whom it wakes cannot count on its P */
        wf_store(&m->woke_at, 0);
        wf_store(&m->loose_since, now);
        g->slice_used = 0;
    }
    if (wf_p_acquire(m)) return;
    m->loose = true;
    wf_company_join(m);
    if (now - m->loose_since > WF_TICK_NS) wf_or(&g->frame.attention, WF_ATTEND_RESCHEDULE);
    if (!wf_load(&wf_sched.loose_seen)) wf_store_fenced(&wf_sched.loose_seen, true);
    wf_sysmon_watch();
}

static void give_p_away(struct wf_m *m) {
    struct wf_p *p = m->p;
    if (!p) return;
    wf_not_solo(m);
    wf_store(&m->loose_since, wf_stamp());
    wf_store(&m->p, NULL);
    wf_p_hand_off(m, p);
}

/* A call that was slow may only have lost its CPU, and then another M would find none either. */
static bool has_slept(struct wf_m *m) {
    struct rusage usage = {0};
    wf_sys(getrusage, RUSAGE_THREAD, &usage);
    bool slept = usage.ru_nvcsw > m->sleeps;
    m->sleeps = usage.ru_nvcsw;
    return slept;
}

/* These wait only for one another, so more Ms would just make the queue longer. */
static bool changes_mappings(const struct wf_call *call) {
    return call->nr == SYS_mmap || call->nr == SYS_munmap || call->nr == SYS_mprotect ||
           call->nr == SYS_madvise || call->nr == SYS_brk;
}

static uint64_t call_bit(const struct wf_call *call) {
    return 1UL << (call->nr & 63);
}

static WF_NOINLINE long call_without_p(struct wf_g *g, const struct wf_call *call) {
    struct wf_m *m = g->m;
    give_p_away(m);
    wf_not_loose(m);
    enter(m);
    int64_t began = wf_stamp();
    long result = wf_syscall_interruptible(call, &g->frame.attention);
    int64_t now = wf_stamp();
    leave_slow(m);
    bool trusted =
        g->slow_calls & call_bit(call) && !g->quick_calls && wf_random(m) % TRUSTED_CALLS;
    bool blocked = now - began > SLOW_CALL_NS && !m->dedicated && !changes_mappings(call) &&
                   (trusted || has_slept(m));
    if (blocked && trusted) m->sleeps++;
    if (!blocked && is_known_slow(call)) set_known_slow(call, false);
    if (blocked) {
        g->slow_calls |= call_bit(call);
        g->quick_calls = 0;
    } else if (g->slow_calls & call_bit(call) && ++g->quick_calls >= QUICK_CALLS_TO_FORGET) {
        g->slow_calls &= ~call_bit(call);
    }
    come_back(g, blocked, now);
    return result;
}

static WF_NOINLINE void after_retake(struct wf_g *g, const struct wf_call *call) {
    bool blocked = has_slept(g->m) && !changes_mappings(call);
    if (blocked) g->slow_calls |= call_bit(call);
    g->quick_calls = QUICK_CALLS_TO_FORGET - 1; /* once is little to go by */
    int32_t score = wf_load(&wf_sched.retake_score) + (blocked ? 1 : -2);
    wf_store(&wf_sched.retake_score, (int32_t)wf_max(-SCORE_LIMIT, wf_min(score, SCORE_LIMIT)));
    come_back(g, true, wf_stamp());
}

static WF_NOINLINE void after_timing(struct wf_m *m, const struct wf_call *call, int64_t began) {
    if (wf_stamp() - began > SLOW_CALL_NS && !changes_mappings(call) && has_slept(m))
        set_known_slow(call, true);
}

long wf_kernel_call(struct wf_g *g, const struct wf_call *call, bool slow, bool *kicked) {
    wf_assert_no_locks();
    struct wf_m *m = g->m;
    uint32_t kicks = wf_load(&m->kicks);
    long result;
    if (wf_unlikely(slow || !m->p || g->slow_calls & call_bit(call) || is_known_slow(call))) {
        result = call_without_p(g, call);
    } else {
        uint32_t state = enter(m);
        int64_t began = wf_unlikely(state / WF_M_SEQUENCE % TIMED_CALLS == 0) ? wf_stamp() : 0;
        result = wf_syscall_interruptible(call, &g->frame.attention);
        if (wf_unlikely(!wf_cas(&m->state, &state, state & ~WF_M_SYSCALL)) && leave_slow(m))
            after_retake(g, call);
        else if (wf_unlikely(began))
            after_timing(m, call, began);
    }
    *kicked = wf_load(&m->kicks) != kicks;
    return result;
}

void wf_kernel_enter(struct wf_g *g) {
    wf_not_solo(g->m);
    wf_not_loose(g->m);
    enter(g->m);
    /* Nobody kicks an M that seems to have a kick on its way. */
    for (unsigned round = 0; wf_or(&g->m->state, WF_M_KICKED) & WF_M_KICKED;) wf_backoff(&round);
}

void wf_kernel_leave(struct wf_g *g) {
    wf_and(&g->m->state, ~WF_M_KICKED);
    wf_m_serve(g->m);
    leave_slow(g->m);
    if (!g->m->p) come_back(g, true, wf_stamp());
}
