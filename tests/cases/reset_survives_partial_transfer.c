/* A TCP call that meets a reset after moving some data returns its count, and the next call reports
 * the reset. A truncated stream never looks complete. */
#include "sockets.h"

enum { BY_READ, BY_WRITE, BY_OPTION, WAYS };

static long receive_all(long fd) {
    return recv(fd, plenty, sizeof plenty, MSG_WAITALL);
}

static void expect_reset(int fd, int way) {
    int error = 0;
    if (way == BY_READ) FAILS(read_byte(fd), ECONNRESET);
    if (way == BY_WRITE) FAILS(write(fd, "x", 1), ECONNRESET);
    if (way == BY_OPTION) {
        MUST(getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}));
        GIVES(error, ECONNRESET);
    }
    GIVES(read_byte(fd), 0);
    close(fd);
}

static void reset_while_blocked(long (*transfer)(long)) {
    for (int way = 0; way < WAYS; way++) {
        int pair[2];
        struct call call;
        tcp_pair(pair);
        if (transfer == receive_all) MUST(write(pair[1], "half", 4));
        block_in(&call, transfer, pair[0]);
        reset_connection(pair[1]);
        long moved = RESULT(&call);
        CHECK(transfer == receive_all ? moved == 4 : moved > 0, "the call gave %ld", moved);
        GIVES(poll(&(struct pollfd){pair[0], 0, 0}, 1, 0), 1);
        expect_reset(pair[0], way);
    }
}

static void *trickle_and_reset(void *fd) {
    for (int bytes = 1 + rand() % 4; bytes; bytes--) MUST(write((long)fd, "x", 1));
    for (int steps = rand() % 20000; steps; steps--) __asm__ volatile("");
    reset_connection((long)fd);
    return NULL;
}

static void reset_at_any_moment(void) {
    for (double end = now() + 0.5; now() < end;) {
        int pair[2];
        tcp_pair(pair);
        pthread_t peer = start(trickle_and_reset, pair[1]);
        CHECK(receive_all(pair[0]) > 0, "recv: %m");
        join(peer);
        expect_reset(pair[0], rand() % WAYS);
    }
}

int main(void) {
    reset_while_blocked(receive_all);
    reset_while_blocked(write_plenty);
    reset_at_any_moment();
    return pass();
}
