/* Readers of a socket that has been made blocking again through another number hold no kernel
 * thread. Data for a blocked reader raises no SIGIO. An accept with bad flags fails without waiting
 * for a connection. */
#include "sockets.h"

enum { N = 20 };

static void blocks_again(void) {
    int pair[2];
    static struct call readers[N];
    MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
    FAILS(read_byte(pair[0]), EAGAIN);
    MUST(fcntl(dup(pair[0]), F_SETFL, 0));
    for (int i = 0; i < N; i++) block_in(&readers[i], read_byte, pair[0]);
    expect_few_kernel_threads();
    MUST(write(pair[1], plenty, N));
    for (int i = 0; i < N; i++) GIVES(RESULT(&readers[i]), 0);
}

static void reader_comes_before_sigio(void) {
    int pair[2];
    struct call reader;
    unix_pair(pair);
    mask(SIG_BLOCK, SIGIO);
    MUST(fcntl(pair[0], F_SETOWN, getpid()));
    MUST(fcntl(pair[0], F_SETFL, O_ASYNC));
    block_in(&reader, read_byte, pair[0]);
    MUST(write(pair[1], "x", 1));
    GIVES(RESULT(&reader), 'x');
    CHECK(!is_pending(SIGIO), "SIGIO was raised");
}

static long accept_badly(long fd) {
    return accept4(fd, NULL, NULL, -1);
}

static void bad_flags_fail_at_once(void) {
    struct call acceptor;
    begin_call(&acceptor, accept_badly, listen_on_loopback(&(struct sockaddr_in){0}));
    FAILS(RESULT(&acceptor), EINVAL);
}

int main(void) {
    wake_weft();
    blocks_again();
    reader_comes_before_sigio();
    bad_flags_fail_at_once();
    return pass();
}
