/* Full-duplex streams arrive whole and never stall while their numbers are made, copied and closed
 * by many threads, with every way of waiting, and signals, cancellation and fork going on. */
#include "sockets.h"
#include <sys/epoll.h>

enum { DRIVERS = 12, LONGEST_STEP = 20000, PATTERN = 251 };
static atomic_int finished;

struct stream {
    int fd, sends;
    long length;
    unsigned seed;
};

static void on_signal(int sig) {}

/* Any of these may be interrupted, or left out. */
static void wait_somehow(int fd, int sends, unsigned *seed) {
    struct epoll_event event = {.events = sends ? EPOLLOUT : EPOLLIN};
    struct pollfd entry = {fd, sends ? POLLOUT : POLLIN, 0};
    int way = rand_r(seed) % 8;
    if (way == 0) poll(&entry, 1, -1);
    if (way == 1) poll(&entry, 1, rand_r(seed) % 3);
    if (way == 2) {
        fd_set set;
        FD_ZERO(&set);
        FD_SET(fd, &set);
        select(fd + 1, sends ? NULL : &set, sends ? &set : NULL, NULL, NULL);
    }
    if (way == 3) {
        int set = epoll_create1(0);
        MUST(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event));
        epoll_wait(set, &event, 1, -1);
        close(set);
    }
}

static void *pump(void *argument) {
    struct stream *stream = argument;
    unsigned char buffer[LONGEST_STEP];
    for (long at = 0; at < stream->length;) {
        long step = 1 + rand_r(&stream->seed) % (rand_r(&stream->seed) % 2 ? 50 : LONGEST_STEP);
        if (step > stream->length - at) step = stream->length - at;
        int fd = rand_r(&stream->seed) % 16 ? stream->fd : dup(stream->fd);
        wait_somehow(fd, stream->sends, &stream->seed);
        for (long i = 0; i < step && stream->sends; i++) buffer[i] = (at + i) % PATTERN;
        step = stream->sends ? write(fd, buffer, step) : read(fd, buffer, step);
        CHECK(step > 0 || (step < 0 && (errno == EINTR || errno == EAGAIN)), "gave %ld: %m", step);
        if (fd != stream->fd) close(fd);
        for (long i = 0; i < step; i++, at++) CHECK(buffer[i] == at % PATTERN, "a wrong byte");
    }
    return NULL;
}

static void *read_for_ever(void *fd) {
    for (;;) read_byte((long)fd);
    return NULL;
}

static void exchange(const int ends[2], int count, unsigned *seed) {
    struct stream streams[4];
    pthread_t t[4];
    long length = 1 + rand_r(seed) % 30000;
    for (int i = 0; i < count; i++) {
        streams[i] = (struct stream){ends[i == 1 || i == 2], i % 2, length, rand_r(seed)};
        t[i] = start(pump, (long)&streams[i]);
    }
    for (int signals = rand_r(seed) % 4; signals; signals--, sched_yield())
        pthread_kill(t[rand_r(seed) % count], rand_r(seed) % 2 ? SIGUSR1 : SIGUSR2);
    join_all(t, count);
}

static void do_nothing(long arg) {}

static void *drive(void *index) {
    unsigned seed = (long)index;
    for (double end = now() + 1; now() < end;) {
        int ends[2], sort = rand_r(&seed) % 4;
        MUST(sort ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends));
        for (int i = 0; i < 2 && sort; i++) SET_OPTION(ends[i], SO_SNDBUF, int, 2048);
        if (sort == 1) SET_OPTION(ends[0], SO_RCVTIMEO, struct timeval, 0, 1000);
        exchange(ends, sort ? 4 : 2, &seed);
        if (rand_r(&seed) % 2) {
            pthread_t t = start(read_for_ever, ends[0]);
            if (rand_r(&seed) % 2) usleep(rand_r(&seed) % 100);
            OK(pthread_cancel(t));
            CHECK(join(t) == PTHREAD_CANCELED, "not cancelled");
        }
        if (rand_r(&seed) % 64 == 0) GIVES(reap(fork_to(do_nothing, 0)), 0);
        close_pair(ends);
    }
    finished++;
    return NULL;
}

int main(void) {
    pthread_t t[DRIVERS];
    handle(SIGUSR1, on_signal, 0);
    handle(SIGUSR2, on_signal, SA_RESTART);
    start_all(t, DRIVERS, drive);
    AWAIT(finished == DRIVERS, "%d drivers have stalled", DRIVERS - finished);
    join_all(t, DRIVERS);
    return pass();
}
