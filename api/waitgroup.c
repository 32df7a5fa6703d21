/* Wait groups. The word holds the count and a flag that somebody waits. The flag is set and
 * cleared under the bucket's lock, so waiters are woken by the zero that they waited for, and the
 * group may be reused or freed as soon as its count is zero. */
#include "api/call.h"
#include "runtime/policy/ready.h"

#include <stdlib.h>

enum { WAITED_FOR = 1, ONE = 2 };

/* Unless the caller holds the bucket, gives EAGAIN where waiters would have to be woken. */
static inline int change(uint32_t *word, int delta, bool locked, bool *wakes) {
    for (uint32_t seen = wf_load(word);;) {
        int64_t count = (int64_t)(seen / ONE) + delta;
        if (count < 0 || count > INT32_MAX) return EINVAL;
        *wakes = !count && seen & WAITED_FOR;
        if (*wakes && !locked) return EAGAIN;
        uint32_t value = count ? (uint32_t)count * ONE | (seen & WAITED_FOR) : 0;
        if (wf_solo_cas(word, &seen, value)) return 0;
    }
}

int weft_waitgroup_add(weft_waitgroup *group, int delta) {
    struct wf_g *g = wf_api_begin();
    bool wakes;
    int error = change(&group->word_, delta, false, &wakes);
    if (error == EAGAIN) {
        struct wf_list claimed = {0};
        struct wf_bucket *bucket = wf_bucket_lock((uintptr_t)group);
        error = change(&group->word_, delta, true, &wakes);
        if (!error && wakes)
            wf_wake_locked(bucket, (uintptr_t)group, INT32_MAX, WF_ANY_BITS, WF_GRANTED, &claimed);
        wf_bucket_unlock(bucket);
        wf_ready_all(wf_m_of(g), &claimed);
    }
    wf_end(g);
    return error;
}

int weft_waitgroup_done(weft_waitgroup *group) {
    return weft_waitgroup_add(group, -1);
}

void weft_waitgroup_wait(weft_waitgroup *group) {
    if (!wf_load_acquire(&group->word_)) return; /* pairs with the exchange in change */
    struct wf_waiter waiter;
    wf_wait_begin_for(&waiter, wf_api_begin(), (uintptr_t)group, WF_FOR_WAIT_GROUP);
    for (uint32_t seen = wf_load_acquire(&group->word_); seen;) {
        if (!wf_solo_cas(&group->word_, &seen, seen | WAITED_FOR)) continue;
        wf_api_wait_and_end(&waiter, WF_NEVER);
        return;
    }
    wf_bucket_unlock(waiter.bucket);
    wf_end(waiter.g);
}

struct member {
    weft_waitgroup *group;
    void (*run)(void *);
    void *argument;
};

static void leave(void *group) {
    weft_waitgroup_done(group);
}

static void run_member(void *argument) {
    struct member member = *(struct member *)argument;
    free(argument);
    wf_api_run_then(member.run, member.argument, leave, member.group);
}

int weft_waitgroup_go(weft_waitgroup *group, void (*run)(void *), void *argument) {
    int error = run ? weft_waitgroup_add(group, 1) : EINVAL;
    if (error) return error;
    struct member *member = malloc(sizeof *member);
    if (member) *member = (struct member){group, run, argument};
    error = member ? weft_go(run_member, member) : EAGAIN;
    if (!error) return 0;
    free(member);
    leave(group);
    return error;
}
