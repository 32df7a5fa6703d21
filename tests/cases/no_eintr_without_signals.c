/* In a program that sends no signal, no blocking call fails with EINTR or returns
 * before its time, however busy the caller and the other threads are. */
#include "case.h"
#include <sys/epoll.h>
#include <sys/select.h>

enum { CALLS = 6, BUSY = 3, MS = 15 };
static const char *names[CALLS] = {"poll",   "nanosleep",    "epoll_wait",
                                   "select", "sigtimedwait", "read"};
static atomic_int done;

static int times_out(int which, int fd, int epoll) {
    struct timespec ts = {0, MS * 1000000L};
    struct timeval tv = {0, MS * 1000};
    struct epoll_event event;
    sigset_t none;
    char c;
    sigemptyset(&none);
    switch (which) {
    case 0: return poll(&(struct pollfd){fd, POLLIN, 0}, 1, MS) == 0;
    case 1: return nanosleep(&ts, NULL) == 0;
    case 2: return epoll_wait(epoll, &event, 1, MS) == 0;
    case 3: return select(0, NULL, NULL, NULL, &tv) == 0;
    case 4: return sigtimedwait(&none, NULL, &ts) < 0 && errno == EAGAIN;
    default: return read(fd, &c, 1) < 0 && errno == EAGAIN;
    }
}

static void *caller(void *arg) {
    int which = (long)arg, pair[2], epoll;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    MUST(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, MS * 1000},
                    sizeof(struct timeval)));
    MUST(epoll = epoll_create1(0));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){.events = EPOLLIN}));
    for (int round = 0; round < 8; round++) {
        spin(round * 2); /* enter the call at every point of a time slice */
        double began = now();
        CHECK(times_out(which, pair[0], epoll), "%s did not time out: %m", names[which]);
        /* A socket's timeout is counted in clock ticks and may be a tick short. */
        CHECK(which == 5 || now() - began >= MS / 1e3, "%s returned early", names[which]);
    }
    return NULL;
}

static void *busy(void *arg) {
    while (!done) {
    }
    return NULL;
}

int main(void) {
    pthread_t callers[CALLS], load[BUSY];
    start_all(load, BUSY, busy);
    start_all(callers, CALLS, caller);
    join_all(callers, CALLS);
    done = 1;
    join_all(load, BUSY);
    return pass();
}
