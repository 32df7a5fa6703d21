/* A read that starts just as another thread closes or replaces its descriptor ends, with EBADF or
 * at the end of the file, once the peer is closed too. */
#include "sockets.h"

enum { BY_CLOSE, BY_DUP2, BY_CLOSE_RANGE, WAYS };
static atomic_int fd, begun, ended;

static void *reader(void *arg) {
    for (int round = 1;; ended = round++) {
        while (begun != round) sched_yield();
        if (fd < 0) return NULL;
        long result = read_byte(fd);
        CHECK(result == 0 || errno == EBADF, "the read gave %ld: %m", result);
    }
}

int main(void) {
    int null = open("/dev/null", O_RDONLY), pair[2];
    pthread_t t = start(reader, 0);
    for (double end = now() + 1; now() < end;) {
        int way = begun % WAYS;
        unix_pair(pair);
        fd = pair[0];
        begun++;
        for (int steps = rand() % 1000; steps; steps--) __asm__ volatile("");
        if (way == BY_CLOSE) MUST(close(pair[0]));
        if (way == BY_DUP2) MUST(dup2(null, pair[0]));
        if (way == BY_CLOSE_RANGE) MUST(close_range(pair[0], pair[0], 0));
        MUST(close(pair[1]));
        for (double limit = now() + 10; ended != begun; sched_yield())
            CHECK(now() < limit, "the read of round %d, way %d, never ends", begun, way);
        if (way == BY_DUP2) MUST(close(pair[0]));
    }
    fd = -1;
    begun++;
    join(t);
    return pass();
}
