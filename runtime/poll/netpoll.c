#include "runtime/poll/netpoll.h"

#include "runtime/core/doorbell.h"
#include "runtime/task/stand_in.h"

#define INPUT_EVENTS (EPOLLIN | EPOLLPRI | EPOLLRDHUP)
#define FINAL_EVENTS (EPOLLERR | EPOLLHUP)

static long control(int operation, int fd, struct epoll_event *event) {
    struct wf_own_use poller = wf_own_hold(WF_OWN_POLLER);
    long result = wf_sys(epoll_ctl, poller.fd, operation, fd, event);
    wf_own_drop(poller);
    return result;
}

long wf_pollee_register(struct wf_pollee *pollee, int fd, unsigned directions) {
    uint8_t wanted = pollee->registered | directions;
    if (wanted == pollee->registered) return 0;
    struct epoll_event event = {EPOLLET | (wanted & 1 << WF_INPUT ? INPUT_EVENTS : 0) |
                                    (wanted & 1 << WF_OUTPUT ? EPOLLOUT : 0),
                                {.ptr = pollee}};
    long result = control(pollee->registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event);
    if (result == -EEXIST) result = control(EPOLL_CTL_MOD, fd, &event);
    if (result == -ENOENT) result = control(EPOLL_CTL_ADD, fd, &event);
    if (result) return result;
    wf_store(&pollee->registered, wanted);
    if (!wf_load(&wf_sched.poller_used)) {
        wf_store_fenced(&wf_sched.poller_used, true);
        wf_sysmon_watch();
    }
    return 0;
}

void wf_pollee_remove(int fd) {
    control(EPOLL_CTL_DEL, fd, NULL);
}

void wf_pollee_watch(struct wf_g *g, struct wf_pollee *pollee, enum wf_direction direction,
                     struct wf_waiter *waiter) {
    wf_wait_begin_for(waiter, g, (uintptr_t)&pollee->events[direction], WF_FOR_DESCRIPTOR);
    waiter->bits = WF_WATCHER;
    waiter->among_many = true;
    wf_wait_enqueue(waiter);
    wf_bucket_unlock(waiter->bucket);
}

void wf_pollee_announce(uint32_t *events, int takers, bool watchers, struct wf_list *claimed) {
    uintptr_t key = (uintptr_t)events;
    struct wf_bucket *bucket = wf_bucket_lock(key);
    wf_store_release(events, *events + 1);
    if (watchers) wf_wake_locked(bucket, key, INT32_MAX, WF_WATCHER, WF_SIGNALLED, claimed);
    wf_wake_locked(bucket, key, takers, WF_TAKER, WF_SIGNALLED, claimed);
    wf_bucket_unlock(bucket);
}

long wf_netpoll_fetch(struct wf_m *m, bool block) {
    struct wf_own_use poller = wf_own_hold(WF_OWN_POLLER);
    long count = wf_sys(epoll_wait, poller.fd, m->events, WF_POLL_BATCH, block ? -1 : 0);
    wf_own_drop(poller);
    return count;
}

void wf_netpoll_announce(struct wf_m *m, long count, struct wf_list *claimed) {
    for (long i = 0; i < count; i++) {
        uint32_t events = m->events[i].events;
        if (~m->events[i].data.u64 == WF_OWN_POLLER_ALARM) continue;
        struct wf_pollee *pollee = m->events[i].data.ptr;
        if (events & EPOLLRDHUP) wf_store(&pollee->hung_up, true); /* announce releases it */
        int takers = events & FINAL_EVENTS ? INT32_MAX : 1;
        if (events & (INPUT_EVENTS | FINAL_EVENTS))
            wf_pollee_announce(&pollee->events[WF_INPUT], takers, true, claimed);
        if (events & (EPOLLOUT | FINAL_EVENTS))
            wf_pollee_announce(&pollee->events[WF_OUTPUT], takers, true, claimed);
    }
}

void wf_netpoll_break(void) {
    if (wf_load(&wf_sched.polling)) wf_alarm_by(&wf_sched.poller_alarm, WF_AT_ONCE);
    wf_sysmon_by(WF_AT_ONCE);
    if (!wf_load(&wf_sched.leader->bound_g)) wf_leader_kick();
}
