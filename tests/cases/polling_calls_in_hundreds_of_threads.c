/* Hundreds of threads wait in poll, ppoll, select, pselect, epoll_wait and read, on eventfds and
 * timerfds, without kernel threads. Each times out no earlier than asked, or sees its event. */
#include "case.h"
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

enum way { POLL, PPOLL, SELECT, PSELECT, EPOLL, READ, WAYS };
enum { N = 2 * WAYS * 30, SHORT_MS = 20, LONG_MS = 60000 };
static int fds[N], quiet;
static atomic_int waiting, released;

static int is_timer(long i) {
    return i / WAYS % 2;
}

/* Waits for fd and for a descriptor that stays quiet; returns how many are ready. */
static int wait_for(enum way way, int fd, int ms) {
    struct timespec span = {ms / 1000, ms % 1000 * 1000000L};
    struct timeval left = {ms / 1000, ms % 1000 * 1000L};
    struct pollfd polled[] = {{quiet, POLLIN, -1}, {-1, POLLIN, -1}, {fd, POLLIN, -1}};
    struct epoll_event event = {EPOLLIN, {.fd = fd}};
    sigset_t none = set_of(0);
    fd_set set;
    int ready;
    if (way == POLL || way == PPOLL) {
        ready = way == POLL ? poll(polled, 3, ms) : ppoll(polled, 3, &span, &none);
        CHECK(!polled[0].revents && !polled[1].revents && polled[2].revents == ready * POLLIN,
              "wrong revents");
    } else if (way == SELECT || way == PSELECT) {
        FD_ZERO(&set);
        FD_SET(fd, &set);
        FD_SET(quiet, &set);
        ready = way == SELECT ? select(fd + 1, &set, NULL, NULL, &left)
                              : pselect(fd + 1, &set, NULL, NULL, &span, &none);
        CHECK(!FD_ISSET(quiet, &set) && FD_ISSET(fd, &set) == ready, "wrong descriptor set");
        if (way == SELECT)
            CHECK(left.tv_sec * 1000 + left.tv_usec / 1000 < ms, "select did not count down");
    } else {
        int epoll = epoll_create1(0);
        MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
        event.data.fd = -1;
        ready = epoll_wait(epoll, &event, 1, ms);
        CHECK(!ready || event.data.fd == fd, "wrong event");
        close(epoll);
    }
    return ready;
}

static void *waiter(void *i) {
    enum way way = (long)i % WAYS;
    int fd = fds[(long)i];
    uint64_t value;
    double began = now();
    if (way != READ) {
        GIVES(wait_for(way, fd, SHORT_MS), 0);
        CHECK(now() - began >= SHORT_MS / 1e3, "way %d timed out early", way);
    }
    waiting++;
    if (way != READ) GIVES(wait_for(way, fd, LONG_MS), 1);
    GIVES(read(fd, &value, sizeof value), (int)sizeof value);
    CHECK(released && value == (is_timer((long)i) ? 1 : (uint64_t)i + 1), "way %d read %lu", way,
          value);
    return NULL;
}

int main(void) {
    pthread_t t[N];
    MUST(quiet = eventfd(0, 0));
    for (int i = 0; i < N; i++)
        MUST(fds[i] = is_timer(i) ? timerfd_create(CLOCK_MONOTONIC, 0) : eventfd(0, 0));
    start_all(t, N, waiter);
    AWAIT(waiting == N, "only %d threads timed out", waiting);
    nap(20);
    expect_few_kernel_threads();
    released = 1;
    for (int i = 0; i < N; i++) {
        struct itimerspec soon = {.it_value = {0, 1000000}};
        MUST(is_timer(i) ? timerfd_settime(fds[i], 0, &soon, NULL) : eventfd_write(fds[i], i + 1));
    }
    join_all(t, N);
    return pass();
}
