/* Where each thread has a set of its own, with one shared socket added as EPOLLEXCLUSIVE, a
 * datagram wakes one of them and not the herd. */
#include "sockets.h"
#include <sys/epoll.h>

enum { N = 40, EVENTS = 5 };
static int pair[2];
static atomic_int woken;

static long waiter(long arg) {
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET | EPOLLEXCLUSIVE};
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, pair[0], &event));
    while (epoll_wait(set, &event, 1, -1) == 1) woken++;
    return -1;
}

int main(void) {
    static struct call waiters[N];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    for (int i = 0; i < N; i++) block_in(&waiters[i], waiter, 0);
    for (int event = 1; event <= EVENTS; event++) {
        MUST(write(pair[1], "x", 1));
        AWAIT(woken >= event, "nobody woke");
        for (int i = 0; i < N; i++) AWAIT(sleeps(waiters[i].tid), "a thread stays awake");
        nap(20);
        GIVES(read_byte(pair[0]), 'x');
    }
    CHECK(woken < 3 * EVENTS, "%d events woke %d threads", EVENTS, woken);
    return pass();
}
