/* A signalfd gives its reader the process's signals and the reader's own, never another
 * thread's, whether the reader waits in read, poll or epoll_wait. */
#include "case.h"
#include <sys/epoll.h>
#include <sys/signalfd.h>

enum { IN_READ, IN_POLL, IN_EPOLL, WAYS };
static int fd;
static atomic_int received;

static int readable(int ms) {
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, ms);
}
static void expect(int value) {
    struct signalfd_siginfo info;
    GIVES(read(fd, &info, sizeof info), (int)sizeof info);
    CHECK(info.ssi_signo == SIGUSR1 && info.ssi_int == value && (int)info.ssi_pid == getpid(),
          "read signal %u with value %d, not %d", info.ssi_signo, info.ssi_int, value);
}

static void *reader(void *way) {
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = epoll_create1(0);
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    for (int value = 1; value <= 2; value++, received++) {
        if ((long)way == IN_POLL) GIVES(readable(10000), 1);
        if ((long)way == IN_EPOLL) GIVES(epoll_wait(epoll, &event, 1, 10000), 1);
        expect(value);
    }
    close(epoll);
    return NULL;
}

int main(void) {
    sigset_t set = set_of(SIGUSR1);
    mask(SIG_BLOCK, SIGUSR1);
    MUST(fd = signalfd(-1, &set, 0));
    for (int way = 0; way < WAYS; way++) {
        received = 0;
        pthread_t t = start(reader, way);
        OK(pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){99}));
        nap(20);
        OK(pthread_sigqueue(t, SIGUSR1, (union sigval){1}));
        AWAIT(received == 1, "way %d missed the thread's signal", way);
        nap(20);
        MUST(sigqueue(getpid(), SIGUSR1, (union sigval){2}));
        join(t);
        GIVES(readable(0), 1);
        expect(99);
        GIVES(readable(0), 0);
    }
    return pass();
}
