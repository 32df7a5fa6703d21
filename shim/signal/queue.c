/* Signals that are pending for one thread. */
#include "runtime/mem/pool.h"
#include "runtime/park/park.h"
#include "shim/signal/internal.h"

#include <sys/resource.h>

#define FIRST_REALTIME 32

struct queued {
    struct wf_link link;
    union {
        char bytes[WF_SIGINFO_BYTES];
        struct {
            int signal, error, code, padding;
            int timer, overrun; /* for SI_TIMER */
        };
    };
};

static WF_STATE struct wf_pool records;
static WF_STATE uint64_t queued_count; /* atomic */

static void release(struct wf_m *self, struct queued *record) {
    if (!record) return;
    wf_add(&queued_count, -1);
    wf_pool_put(&records, self->shard, &record->link);
}

static bool over_limit(const siginfo_t *info) {
    if (info->si_signo < FIRST_REALTIME) return false;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    wf_sys(prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit);
    return wf_load(&queued_count) >= limit.rlim_cur;
}

/* A standard signal is pending only once, and so is a timer's. */
static struct queued *twin_locked(struct wf_thread_signals *signals, const siginfo_t *info) {
    bool timer = info->si_code == SI_TIMER;
    if (!(signals->pending & WF_SIGNAL_BIT(info->si_signo)) ||
        (info->si_signo >= FIRST_REALTIME && !timer))
        return NULL;
    for (struct wf_link *link = signals->queue.head; link; link = link->next) {
        struct queued *record = (struct queued *)link;
        if (record->signal == info->si_signo &&
            (!timer || (record->code == SI_TIMER && record->timer == info->si_timerid)))
            return record;
    }
    return NULL;
}

/* Returns a timer signal's overrun count, 0 for another, or -errno. */
long wf_queue_put(struct wf_m *self, struct wf_thread *target, int tid, const siginfo_t *info) {
    struct wf_thread_signals *signals = &target->signals;
    uint64_t bit = WF_SIGNAL_BIT(info->si_signo);
    if (bit & WF_UNBLOCKABLE) return wf_sys(kill, wf_pid(), info->si_signo);
    if (wf_load(&wf_ignored_signals) & bit & ~wf_load(&signals->mask)) return 0;
    struct queued *record = wf_pool_alloc(&records, self->shard, sizeof *record);
    /* Without memory a standard signal, or one of glibc's, is pending all the same, but bare. */
    if (!record && info->si_signo > WF_SIGKICK) return -EAGAIN;
    if (record) {
        wf_add(&queued_count, 1);
        __builtin_memcpy(record->bytes, info, sizeof record->bytes);
    }

    wf_lock(&signals->lock, WF_RANK_G_SIGNALS);
    bool alive = tid && wf_load(&target->g.tid) == tid;
    struct queued *twin = twin_locked(signals, info);
    long result = alive ? 0 : -ESRCH;
    if (alive && info->si_code == SI_TIMER) {
        result = wf_min(INT32_MAX, info->si_overrun + (twin ? twin->overrun + 1L : 0));
        if (twin) twin->overrun = (int)result;
    }
    if (alive && !twin) {
        if (record) wf_list_push(&signals->queue, &record->link);
        wf_or(&signals->pending, bit); /* the thread sees this, or we see its new mask */
    }
    wf_unlock(&signals->lock, WF_RANK_G_SIGNALS);

    if (!alive || twin)
        release(self, record);
    else if ((~wf_load(&signals->mask) | wf_load(&signals->awaited)) & bit ||
             (wf_load(&signals->polling) && self->g != &target->g))
        wf_interrupt(self, &target->g);
    return result;
}

long wf_signal_send(struct wf_m *self, struct wf_thread *target, int tid, const siginfo_t *info) {
    return over_limit(info) ? -EAGAIN : wf_min(wf_queue_put(self, target, tid, info), 0);
}

/* Returns the signal, or 0. *record is NULL for one that is bare. */
static int remove_first(struct wf_thread *thread, uint64_t set, struct queued **record) {
    struct wf_thread_signals *signals = &thread->signals;
    if (!(wf_load(&signals->pending) & set)) return 0;
    wf_lock(&signals->lock, WF_RANK_G_SIGNALS);
    int signal = signals->pending & set ? wf_first_signal(signals->pending & set) : 0;
    if (signal) {
        struct wf_list passed = {0};
        while ((*record = (struct queued *)wf_list_pop(&signals->queue)) &&
               (*record)->signal != signal)
            wf_list_push(&passed, &(*record)->link);
        struct wf_link *later = signals->queue.head;
        while (later && ((struct queued *)later)->signal != signal) later = later->next;
        if (!later) wf_and(&signals->pending, ~WF_SIGNAL_BIT(signal));
        wf_list_append(&passed, &signals->queue);
        signals->queue = passed;
    }
    wf_unlock(&signals->lock, WF_RANK_G_SIGNALS);
    return signal;
}

bool wf_queue_take(struct wf_thread *thread, uint64_t set, siginfo_t *info) {
    struct queued *record;
    int signal = remove_first(thread, set, &record);
    if (!signal) return false;
    *info = (siginfo_t){.si_signo = signal, .si_code = SI_TKILL, .si_pid = wf_pid()};
    if (record) __builtin_memcpy(info, record->bytes, sizeof record->bytes);
    release(thread->g.m, record);
    return true;
}

void wf_queues_discard(struct wf_m *self, int signal) {
    uint64_t bit = WF_SIGNAL_BIT(signal);
    for (siginfo_t info; wf_process_take_caught(bit, &info);) continue;
    uint32_t index = 0;
    for (struct wf_g *g; wf_load(&queued_count) && (g = wf_g_next(&index));)
        for (struct queued *record; remove_first(wf_thread_of(g), bit, &record);)
            release(self, record);
}

void wf_queue_clear(struct wf_thread *thread) {
    struct wf_thread_signals *signals = &thread->signals;
    wf_lock(&signals->lock, WF_RANK_G_SIGNALS); /* a sender that comes later sees no tid */
    for (struct wf_link *link; (link = wf_list_pop(&signals->queue));)
        release(thread->g.m, (struct queued *)link);
    wf_store(&signals->pending, 0);
    wf_unlock(&signals->lock, WF_RANK_G_SIGNALS);
}

bool wf_signal_collect(struct wf_m *self, struct wf_thread *thread, uint64_t set) {
    siginfo_t info;
    if (!wf_kernel_dequeue(set, &info)) return false;
    wf_queue_put(self, thread, wf_load(&thread->g.tid), &info);
    return true;
}

void wf_signals_lend(struct wf_thread *thread, struct wf_loan *loan) {
    *loan = (struct wf_loan){0};
    int task = thread->g.m->tid;
    for (siginfo_t info;
         wf_queue_take(thread, thread->signals.mask & ~wf_never_blocked(), &info);) {
        uint16_t *count = &loan->count[info.si_signo - 1];
        if (*count == UINT16_MAX ||
            wf_sys(rt_tgsigqueueinfo, wf_pid(), task, info.si_signo, &info)) {
            wf_queue_put(thread->g.m, thread, thread->g.tid, &info);
            return;
        }
        ++*count;
    }
}

/* If a signalfd has consumed one, this may take the process's instance of the same signal in its
 * place. The thread's next read finds that just the same. */
void wf_signals_recall(struct wf_thread *thread, const struct wf_loan *loan) {
    for (int signal = 1; signal <= WF_SIGNALS; signal++)
        for (int left = loan->count[signal - 1]; left; left--)
            if (!wf_signal_collect(thread->g.m, thread, WF_SIGNAL_BIT(signal))) break;
}
