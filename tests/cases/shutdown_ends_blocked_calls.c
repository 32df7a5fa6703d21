/* shutdown ends the calls that are blocked on a socket, and later ones do not block, whichever
 * number or process it comes through. */
#include "sockets.h"

enum { DIRECTLY, THROUGH_COPY, IN_CHILD, AND_CLOSE, WAYS };

static long receive_many(long fd) {
    struct mmsghdr messages[2] = {0};
    return recvmmsg(fd, messages, 2, MSG_WAITFORONE, NULL) - 1;
}

static long write_byte(long fd) {
    return write(fd, "x", 1);
}

static long accept_one(long fd) {
    return accept(fd, NULL, NULL);
}

/* It takes effect even where it says ENOTCONN. */
static void stop_input(long fd) {
    shutdown(fd, SHUT_RD);
}

static void stop_input_by(int way, int fd) {
    if (way == IN_CHILD)
        GIVES(reap(fork_to(stop_input, fd)), 0);
    else
        stop_input(way == THROUGH_COPY ? dup(fd) : fd);
    if (way == AND_CLOSE) close(fd);
}

static int datagram_socket(int family) {
    int fd = socket(family, SOCK_DGRAM, 0);
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    MUST(fd);
    if (family == AF_INET) MUST(bind(fd, (struct sockaddr *)&address, sizeof address));
    return fd;
}

static void receivers_end(int family) {
    for (int way = 0; way < WAYS; way++) {
        struct call one, many;
        int fd = datagram_socket(family);
        block_in(&one, read_byte, fd);
        block_in(&many, receive_many, fd);
        stop_input_by(way, fd);
        GIVES(RESULT(&one), 0);
        GIVES(RESULT(&many), 0);
        if (way == AND_CLOSE) continue;
        GIVES(read_byte(fd), 0);
        FAILS(recv(fd, plenty, 1, MSG_DONTWAIT), EAGAIN);
    }
}

static void acceptors_end(void) {
    for (int way = 0; way < WAYS; way++) {
        struct call acceptors[2];
        int fd = listen_on_loopback(&(struct sockaddr_in){0});
        for (int i = 0; i < 2; i++) block_in(&acceptors[i], accept_one, fd);
        stop_input_by(way, fd);
        for (int i = 0; i < 2; i++) FAILS(RESULT(&acceptors[i]), EINVAL);
    }
}

/* Nothing here may raise SIGPIPE. */
static void unix_sender_ends(int at_peer) {
    int pair[2];
    struct call sender;
    unix_pair(pair);
    fill(pair[0]);
    block_in(&sender, write_byte, pair[0]);
    if (at_peer)
        stop_input_by(IN_CHILD, pair[1]);
    else
        MUST(shutdown(pair[0], SHUT_WR));
    FAILS(RESULT(&sender), EPIPE);
}

static void unix_sender_loses_peer(void) {
    int pair[2];
    struct call sender;
    unix_pair(pair);
    fill(pair[0]);
    block_in(&sender, write_byte, pair[0]);
    close(pair[1]);
    FAILS(RESULT(&sender), ECONNRESET);
}

int main(void) {
    receivers_end(AF_INET);
    receivers_end(AF_UNIX);
    acceptors_end();
    unix_sender_ends(0);
    unix_sender_ends(1);
    unix_sender_loses_peer();
    return pass();
}
