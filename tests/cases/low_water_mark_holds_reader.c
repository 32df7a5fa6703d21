/* A blocking read waits for SO_RCVLOWAT bytes, wherever the mark was set: before the first thread,
 * on the listener, through another number, or in another process. */
#include "sockets.h"

enum { MARK = 8 };

static void set_mark(long fd) {
    SET_OPTION(fd, SO_RCVLOWAT, int, MARK);
}

static long read_some(long fd) {
    char buffer[64];
    return read(fd, buffer, sizeof buffer);
}

static void waits_for_mark(const int pair[2]) {
    struct call reader;
    block_in(&reader, read_some, pair[0]);
    MUST(write(pair[1], "abcd", MARK / 2));
    await_blocked(&reader);
    MUST(write(pair[1], "efgh", MARK / 2));
    GIVES(RESULT(&reader), MARK);
}

static void use(const int pair[2]) {
    struct call reader;
    block_in(&reader, read_byte, pair[0]);
    MUST(write(pair[1], "x", 1));
    GIVES(RESULT(&reader), 'x');
}

static void set_on_listener(void) {
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address), pair[2];
    struct call reader;
    set_mark(listener);
    pair[1] = connect_to(&address);
    MUST(pair[0] = accept(listener, NULL, NULL));
    MUST(write(pair[1], "abcd", MARK / 2));
    block_in(&reader, read_some, pair[0]);
    MUST(write(pair[1], "efghijkl", MARK));
    GIVES(RESULT(&reader), MARK / 2 + MARK);
}

static void set_through_copy(void) {
    int pair[2];
    unix_pair(pair);
    use(pair);
    set_mark(dup(pair[0]));
    waits_for_mark(pair);
}

static void set_in_child(void) {
    int pair[2];
    unix_pair(pair);
    use(pair);
    GIVES(reap(fork_to(set_mark, pair[0])), 0);
    waits_for_mark(pair);
}

int main(void) {
    int early[2];
    unix_pair(early);
    set_mark(early[0]);
    wake_weft();
    waits_for_mark(early);
    set_on_listener();
    set_through_copy();
    set_in_child();
    return pass();
}
