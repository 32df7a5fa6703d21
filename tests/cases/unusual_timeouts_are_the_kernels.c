/* On a Unix stream SO_SNDTIMEO bounds each wait for room, not the whole call. A negative socket
 * timeout means no wait at all, and a huge one for epoll_pwait2 no end.
 * Measures time. */
#include "sockets.h"
#include <limits.h>
#include <sys/epoll.h>

enum { TIMEOUT_MS = 400, GAP_MS = 40, GULPS = 16, GULP = 1 << 16 };

static long write_gulps(long fd) {
    return write(fd, plenty, GULPS * GULP);
}

static void send_timeout_is_per_wait(void) {
    int pair[2];
    struct call writer;
    static char buffer[GULP];
    unix_pair(pair);
    SET_OPTION(pair[0], SO_SNDBUF, int, GULP / 2);
    SET_OPTION(pair[0], SO_SNDTIMEO, struct timeval, 0, TIMEOUT_MS * 1000);
    begin_call(&writer, write_gulps, pair[0]);
    while (nap(GAP_MS), !writer.returned) recv(pair[1], buffer, GULP, MSG_DONTWAIT);
    GIVES(RESULT(&writer), GULPS * GULP);
}

static void negative_timeout_never_waits(int through_copy) {
    int pair[2];
    struct call reader;
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    SET_OPTION(through_copy ? dup(pair[0]) : pair[0], SO_RCVTIMEO, struct timeval, -1, 0);
    begin_call(&reader, read_byte, pair[0]);
    FAILS(RESULT(&reader), EAGAIN);
}

/* Its own affinity gives it a kernel thread. */
static long wait_for_ages(long set) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    MUST(sched_setaffinity(0, sizeof cpus, &cpus));
    return epoll_pwait2(set, &(struct epoll_event){0}, 1, &(struct timespec){LONG_MAX, 0}, NULL);
}

static void huge_timeout_never_ends(void) {
    int pair[2], set = epoll_create1(0);
    struct call waiter;
    unix_pair(pair);
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){.events = EPOLLIN}));
    block_in(&waiter, wait_for_ages, set);
    nap(20);
    MUST(write(pair[1], "x", 1));
    GIVES(RESULT(&waiter), 1);
}

int main(void) {
    wake_weft();
    send_timeout_is_per_wait();
    negative_timeout_never_waits(0);
    negative_timeout_never_waits(1);
    huge_timeout_never_ends();
    return pass();
}
