/* A close that lingers frees its number at once, and its end leaves the number's next file alone:
 * a reader there hears of its data although a writer has since blocked too. */
#include "sockets.h"

static long close_number(long fd) {
    return close(fd);
}

int main(void) {
    int old[2], new[2];
    struct call closer, reader, writer;
    signal(SIGPIPE, SIG_IGN);
    tcp_pair(old);
    int below = open("/dev/null", O_RDONLY); /* takes the listener's number */
    CHECK(below < old[0], "got number %d", below);
    fill(old[0]);
    SET_OPTION(old[0], SO_LINGER, struct linger, 1, 60);
    begin_call(&closer, close_number, old[0]);
    AWAIT(fcntl(old[0], F_GETFD) < 0, "the number stays open");
    await_blocked(&closer);
    unix_pair(new);
    GIVES(new[0], old[0]);
    block_in(&reader, read_byte, new[0]);
    while (read(old[1], plenty, sizeof plenty) > 0) continue;
    GIVES(RESULT(&closer), 0);
    block_in(&writer, write_plenty, new[0]);
    MUST(write(new[1], "x", 1));
    GIVES(RESULT(&reader), 'x');
    close(new[1]);
    CHECK(RESULT(&writer) > 0, "write: %m");
    return pass();
}
