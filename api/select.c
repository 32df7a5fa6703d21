/* Select: try each case in a random order; then wait on all of them, as chan.h describes.
 *
 * Go locks every channel at once. Here one bucket is locked at a time, so that a select over many
 * channels holds up none of them. A select that finds a case ready while it queues gives up and
 * starts again, since it could not claim both itself and a partner in one step. */
#include "api/chan.h"
#include "runtime/policy/ready.h"

#include <limits.h>
#include <stdlib.h>

enum { CASES_ON_STACK = 8, UNDECIDED = INT_MIN };

struct slot {
    struct wf_chan_waiter waiter;
    uint32_t index; /* of its case */
};

struct select {
    weft_case *cases;
    struct slot *slots; /* one for each case that has a channel */
    uint32_t count;
    int64_t deadline;
};

/* A counter through a multiplying mixer, seeded on each thread's first use. */
static uint32_t random_below(uint32_t bound) {
    static __thread uint64_t counter __attribute__((tls_model("initial-exec")));
    if (wf_unlikely(!counter)) counter = wf_cycles();
    counter += 0x9e3779b97f4a7c15UL;
    unsigned __int128 product = (unsigned __int128)counter * (counter ^ 0xd6e8feb86659fd93UL);
    return (uint32_t)((uint64_t)(uint32_t)(product >> 64 ^ product) * bound >> 32);
}

/* Shuffles as it goes. Adds up the channels' changes, each as of its try. */
static int try_each(const struct select *select, struct wf_g *g, uint32_t *changes) {
    struct slot *slots = select->slots;
    for (uint32_t i = 0; i < select->count; i++) {
        uint32_t other = i + random_below(select->count - i), index = slots[other].index;
        slots[other].index = slots[i].index;
        slots[i].index = index;

        weft_case *tried = &select->cases[index];
        struct wf_list claimed = {0};
        struct wf_bucket *bucket = wf_bucket_lock((uintptr_t)tried->chan);
        *changes += tried->chan->changes;
        int result = wf_chan_try_locked(tried->chan, tried->sends, tried->element, &claimed);
        wf_bucket_unlock(bucket);
        if (claimed.head) wf_ready_all(wf_m_of(g), &claimed);
        if (result == EAGAIN) continue;
        tried->result = result;
        return (int)index;
    }
    return UNDECIDED;
}

/* Whether there was one moment, after the last try, at which no case was ready. */
static bool none_was_ready(const struct select *select, uint32_t changes) {
    if (select->count == 1) return true;
    for (uint32_t i = 0; i < select->count; i++)
        changes -= wf_load_acquire(&select->cases[select->slots[i].index].chan->changes);
    return !changes;
}

/* False if the case is ready, and so was not queued. */
static bool enqueue(const weft_case *wanted, struct wf_chan_waiter *waiter,
                    struct wf_selection *selection, struct wf_g *g) {
    struct wf_list claimed = {0};
    wf_wait_begin_for(&waiter->waiter, g, (uintptr_t)wanted->chan, WF_FOR_SELECT);
    waiter->waiter.among_many = true;
    waiter->selection = selection;
    waiter->element = wanted->element;
    waiter->sends = wanted->sends;
    bool queues = !wf_chan_ready_locked(wanted->chan, wanted->sends, selection, &claimed) &&
                  !wf_load(&selection->sleeper.outcome);
    if (queues) wf_chan_enqueue_locked(wanted->chan, waiter);
    wf_bucket_unlock(waiter->waiter.bucket);
    if (claimed.head) wf_ready_all(wf_m_of(g), &claimed);
    return queues;
}

static enum wf_wake await_decision(struct wf_selection *selection, struct wf_g *g, int64_t at) {
    struct wf_deadline deadline = {at, false};
    if (!g) return wf_wait_sleep(&selection->sleeper, false, deadline);
    enum wf_wake wake = WF_WOKEN;
    while (wake == WF_WOKEN && !wf_load(&selection->sleeper.outcome)) wake = wf_sleep(g, deadline);
    return wake;
}

static int wait_on_all(const struct select *select, struct wf_g *g) {
    struct wf_selection selection;
    selection.sleeper.g = NULL;
    selection.sleeper.outcome = WF_WAITING;
    struct slot *slots = select->slots;
    uint32_t queued = 0;
    if (g) wf_label_wait(g, 0, WF_FOR_SELECT);
    while (queued < select->count &&
           enqueue(&select->cases[slots[queued].index], &slots[queued].waiter, &selection, g))
        queued++;
    bool expired =
        queued == select->count && await_decision(&selection, g, select->deadline) == WF_TIMED_OUT;
    wf_selection_decide(&selection);

    /* A partner holds its bucket from its claim until it has set the outcome. */
    int chosen = expired ? -ETIMEDOUT : UNDECIDED;
    for (struct slot *slot = slots; slot < slots + queued; slot++) {
        struct wf_waiter *waiter = &slot->waiter.waiter;
        if (wf_wait_withdraw(waiter) || waiter->outcome != WF_GRANTED) continue;
        chosen = (int)slot->index;
        select->cases[chosen].result = slot->waiter.result;
    }
    return chosen;
}

static int attempt(const struct select *select, struct wf_g *g) {
    uint32_t changes = 0;
    int chosen = try_each(select, g, &changes);
    if (chosen != UNDECIDED) return chosen;
    if (select->deadline == WEFT_DEFAULT)
        return none_was_ready(select, changes) ? -EAGAIN : UNDECIDED;
    if (select->deadline != WEFT_FOREVER && select->deadline <= wf_now()) return -ETIMEDOUT;
    return wait_on_all(select, g);
}

int weft_select(weft_case *cases, size_t count, int64_t deadline) {
    if (count > INT_MAX || (count && !cases)) return -EINVAL;
    struct slot few[CASES_ON_STACK];
    struct slot *slots = count <= CASES_ON_STACK ? few : malloc(count * sizeof *slots);
    if (!slots) return -ENOMEM;
    struct select select = {cases, slots, 0, deadline};
    int chosen = UNDECIDED;
    for (uint32_t i = 0; i < count; i++) {
        if (!cases[i].chan) continue;
        if (wf_chan_misuse(cases[i].chan, cases[i].sends, cases[i].element)) chosen = -EINVAL;
        slots[select.count++].index = i;
    }
    while (chosen == UNDECIDED) { /* signal handlers run between attempts */
        struct wf_g *g = wf_api_begin();
        chosen = attempt(&select, g);
        wf_end(g);
    }
    if (slots != few) free(slots);
    return chosen;
}
