/* SO_RCVTIMEO and SO_SNDTIMEO end a blocked call on time, with the count so far or else EAGAIN,
 * also when they were set through another descriptor or inherited from the listener. */
#include "case.h"

enum { N = 16, TIMEOUT_MS = 40, TICK_MS = 10 }; /* the kernel counts these timeouts in ticks */
static const char big[4 << 20];

static void set_timeout(int fd, int option, int ms) {
    struct timeval t = {0, ms * 1000L};
    MUST(setsockopt(fd, SOL_SOCKET, option, &t, sizeof t));
}
#define ON_TIME(statement)                                                                         \
    do {                                                                                           \
        double began = now();                                                                      \
        statement;                                                                                 \
        CHECK(now() - began >= (TIMEOUT_MS - TICK_MS) / 1e3, "%s ended early", #statement);        \
    } while (0)

static void *send_late(void *fd) {
    nap(2 * TIMEOUT_MS);
    MUST(write((long)fd, "x", 1));
    return NULL;
}

static void *check(void *arg) {
    struct sockaddr_in address;
    char text[8];
    int pair[2], server;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    set_timeout(dup(pair[0]), SO_RCVTIMEO, TIMEOUT_MS);
    ON_TIME(FAILS(read(pair[0], text, 1), EAGAIN));
    MUST(write(pair[1], "abc", 3));
    ON_TIME(GIVES(recv(pair[0], text, sizeof text, MSG_WAITALL), 3));
    set_timeout(pair[0], SO_RCVTIMEO, 0);
    pthread_t t = start(send_late, pair[1]);
    GIVES(read(pair[0], text, 1), 1);
    join(t);

    long sent;
    set_timeout(pair[0], SO_SNDTIMEO, TIMEOUT_MS);
    ON_TIME(sent = write(pair[0], big, sizeof big));
    CHECK(sent > 0 && sent < (long)sizeof big, "a write that timed out gave %ld", sent);
    ON_TIME(FAILS(send(pair[0], big, sizeof big, 0), EAGAIN));

    int listener = listen_on_loopback(&address);
    set_timeout(listener, SO_RCVTIMEO, TIMEOUT_MS);
    ON_TIME(FAILS(accept(listener, NULL, NULL), EAGAIN));
    connect_to(&address);
    AWAIT((server = accept(listener, NULL, NULL)) >= 0, "accept: %m");
    ON_TIME(FAILS(recv(server, text, 1, 0), EAGAIN));
    return NULL;
}

int main(void) {
    pthread_t t[N];
    join(start(check, 0));
    start_all(t, N, check);
    join_all(t, N);
    return pass();
}
