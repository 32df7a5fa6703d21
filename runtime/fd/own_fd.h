/* weft's own descriptors. They share the program's table, so they sit at the highest numbers that
 * do not enlarge it beyond FD_SETSIZE, and move out of the way when the program wants one. */
#ifndef WF_FD_OWN_FD_H
#define WF_FD_OWN_FD_H

#include "runtime/base/base.h"

enum wf_own {
    WF_OWN_POLLER,       /* epoll: the descriptors that Gs wait for */
    WF_OWN_POLLER_ALARM, /* timerfd: ends the wait of the M that blocks on the poller */
    WF_OWN_SYSMON,       /* epoll: what wakes sysmon */
    WF_OWN_SYSMON_ALARM, /* timerfd: sysmon's next tick */
    WF_OWN_LEADER,       /* epoll: signals for the leader */
    WF_OWN_SIGNALS,      /* signalfd, never read */
    WF_OWN_CLOCK_CHANGE, /* timerfd that a change to the real-time clock cancels */
    WF_OWN_COUNT
};

/* Opens them all. Returns 0 or -errno. Call it while the process has one task: growing a shared
 * descriptor table takes milliseconds. */
long wf_own_open(void);
void wf_own_close(void);

/* A use of a descriptor's number, which stays valid until wf_own_drop. */
struct wf_own_use {
    int fd;
    uint32_t *users;
};
struct wf_own_use wf_own_hold(enum wf_own which);
void wf_own_drop(struct wf_own_use use);

/* Which of them has this number, or WF_OWN_COUNT. */
enum wf_own wf_own_which(int fd);

/* The lowest of their numbers that is at least `from`, or -1. */
int wf_own_next(unsigned from);

/* A close-on-exec copy of `fd` at a number that the program is unlikely to want, or -errno.
 * One caller at a time. */
long wf_own_duplicate(int fd);

/* Moves one to a copy from wf_own_duplicate, and leaves the old number for the caller to close.
 * Calls `wake` until those who block on that have let go. Returns 0 or -errno. */
long wf_own_move(enum wf_own which, void (*wake)(void));

#endif
