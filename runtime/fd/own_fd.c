#include "runtime/fd/own_fd.h"

#include "runtime/base/lock.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

/* The kernel's table doubles as it grows, never shrinks, and passes to children. select writes as
 * many bits as it has slots, so up to this size it is safe with any fd_set. */
#define SAFE_TABLE_SIZE 1024
#define LOWEST_FD 3
#define STRIPE_BITS 5
#define STRIPES (1 << STRIPE_BITS)

struct own {
    uint32_t number; /* atomic: the descriptor times two, plus which of `users` counts its uses */
    struct {
        uint32_t count[2];
    } WF_OWN_LINE users[STRIPES];
};

static WF_STATE struct own owned[WF_OWN_COUNT];
static WF_STATE int numbers[WF_OWN_COUNT] WF_OWN_LINE; /* atomic: a copy that is seldom written */

static bool is_open(int fd) {
    return wf_sys(fcntl, fd, F_GETFD) >= 0;
}

/* The end of the numbers that can be had without growing a table that holds `fd`. */
static int room_for(int fd) {
    struct rlimit limit = {SAFE_TABLE_SIZE, 0};
    wf_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    int64_t size = SAFE_TABLE_SIZE;
    while (size <= fd || is_open((int)size)) size *= 2;
    return (int)wf_min(size, (int64_t)limit.rlim_cur);
}

/* The program's numbers grow from the bottom and weft's from the top, so this looks for the lower
 * edge of weft's block, and only failing that for any gap. */
static int high_free_number(int end) {
    int taken = end, step = 1;
    for (; taken - step >= LOWEST_FD && is_open(taken - step); step *= 2) taken -= step;
    int vacant = taken - step;
    if (vacant < LOWEST_FD) {
        for (vacant = end - 1; vacant > LOWEST_FD && is_open(vacant);) vacant--;
        return vacant;
    }
    while (taken - vacant > 1) {
        int middle = vacant + (taken - vacant) / 2;
        *(is_open(middle) ? &taken : &vacant) = middle;
    }
    return vacant;
}

long wf_own_duplicate(int fd) {
    return wf_sys(fcntl, fd, F_DUPFD_CLOEXEC, high_free_number(room_for(fd)));
}

static long adopt(enum wf_own which, long fd) {
    if (fd < 0) return fd;
    long high = wf_own_duplicate((int)fd);
    wf_sys(close, fd);
    if (high < 0) return high;
    owned[which].number = (uint32_t)high * 2;
    numbers[which] = (int)high;
    return 0;
}

static long watch(enum wf_own epoll, enum wf_own which, uint32_t events) {
    struct epoll_event event = {events, {.u64 = ~(uint64_t)which}};
    return wf_sys(epoll_ctl, numbers[epoll], EPOLL_CTL_ADD, numbers[which], &event);
}

static long open_all(void) {
    uint64_t every_signal = ~0UL;
    long error = 0;
    for (enum wf_own which = 0; which < WF_OWN_COUNT && !error; which++) {
        int clock = which == WF_OWN_CLOCK_CHANGE ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        if (which == WF_OWN_POLLER || which == WF_OWN_SYSMON || which == WF_OWN_LEADER)
            error = adopt(which, wf_sys(epoll_create1, EPOLL_CLOEXEC));
        else if (which == WF_OWN_SIGNALS)
            error = adopt(which, wf_sys(signalfd4, -1, &every_signal, 8, SFD_CLOEXEC));
        else
            error = adopt(which, wf_sys(timerfd_create, clock, TFD_CLOEXEC | TFD_NONBLOCK));
    }
    if (!error) error = watch(WF_OWN_POLLER, WF_OWN_POLLER_ALARM, EPOLLIN);
    if (!error) error = watch(WF_OWN_SYSMON, WF_OWN_SYSMON_ALARM, EPOLLIN);
    if (!error) error = watch(WF_OWN_SYSMON, WF_OWN_SIGNALS, EPOLLIN | EPOLLET);
    if (!error) error = watch(WF_OWN_LEADER, WF_OWN_SIGNALS, EPOLLIN | EPOLLET);
    if (!error) error = watch(WF_OWN_SYSMON, WF_OWN_CLOCK_CHANGE, EPOLLIN | EPOLLET);
    return error;
}

long wf_own_open(void) {
    /* Under a low soft limit, take numbers above it: the program then loses none.
     * glibc starts with prlimit64, so seccomp filters that forbid setrlimit allow it. */
    struct rlimit limit = {0};
    wf_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    struct rlimit raised = {(rlim_t)wf_min(SAFE_TABLE_SIZE, (int64_t)limit.rlim_max),
                            limit.rlim_max};
    bool restore =
        limit.rlim_cur < raised.rlim_cur && !wf_sys(prlimit64, 0, RLIMIT_NOFILE, &raised, NULL);
    long error = open_all();
    if (restore) wf_sys(prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    if (error) wf_own_close();
    return error;
}

void wf_own_close(void) {
    for (enum wf_own which = 0; which < WF_OWN_COUNT; which++) {
        if (numbers[which]) wf_sys(close, numbers[which]);
        numbers[which] = 0;
    }
}

struct wf_own_use wf_own_hold(enum wf_own which) {
    struct own *own = &owned[which];
    /* Tasks differ in their stacks, so Ms that poll at once seldom write the same cache line. */
    size_t stripe = wf_hash((uintptr_t)__builtin_frame_address(0) / WF_PAGE, STRIPE_BITS);
    for (;;) {
        uint32_t number = wf_load(&own->number);
        struct wf_own_use use = {(int)(number / 2), &own->users[stripe].count[number % 2]};
        wf_add(use.users, 1); /* either the mover sees this use, or the next load sees the move */
        if (wf_load(&own->number) == number) return use;
        wf_own_drop(use);
    }
}

void wf_own_drop(struct wf_own_use use) {
    wf_add(use.users, -1);
}

enum wf_own wf_own_which(int fd) {
    enum wf_own which = 0;
    while (which < WF_OWN_COUNT && wf_load(&numbers[which]) != fd) which++;
    return which;
}

int wf_own_next(unsigned from) {
    unsigned lowest = ~0U;
    for (enum wf_own which = 0; which < WF_OWN_COUNT; which++) {
        unsigned fd = (unsigned)wf_load(&numbers[which]);
        if (fd >= from && fd < lowest) lowest = fd;
    }
    return (int)lowest;
}

long wf_own_move(enum wf_own which, void (*wake)(void)) {
    struct own *own = &owned[which];
    uint32_t old = wf_load(&own->number);
    long fd = wf_own_duplicate((int)(old / 2));
    if (fd < 0) return fd;
    wf_store_fenced(&own->number, (uint32_t)fd * 2 + !(old % 2));
    wf_store(&numbers[which], (int)fd);
    for (int stripe = 0; stripe < STRIPES; stripe++)
        for (unsigned round = 0; wf_load(&own->users[stripe].count[old % 2]); wf_backoff(&round))
            wake();
    return 0;
}
