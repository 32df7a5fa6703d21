/* A call that moves its data in several steps ends where the kernel's would: at urgent data, at
 * passed descriptors, or when a pipe has become nonblocking. It keeps a pipe's packets whole. */
#include "sockets.h"

enum { PAGE = 4096, PIECE = 100, PIECES = 1000 };

static long receive_eight(long fd) {
    char buffer[8];
    return recv(fd, buffer, sizeof buffer, MSG_WAITALL);
}

static void ends_at_urgent_data(void) {
    int pair[2];
    struct call reader;
    tcp_pair(pair);
    MUST(write(pair[1], "ab", 2));
    block_in(&reader, receive_eight, pair[0]);
    MUST(send(pair[1], "!", 1, MSG_OOB));
    MUST(write(pair[1], "cdefgh", 6));
    GIVES(RESULT(&reader), 2);
}

static void ends_at_descriptors(void) {
    int pair[2];
    struct call reader;
    struct {
        struct cmsghdr header;
        int fd;
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}, 1};
    unix_pair(pair);
    MUST(write(pair[1], "ab", 2));
    block_in(&reader, receive_eight, pair[0]);
    MUST(sendmsg(pair[1],
                 &(struct msghdr){NULL, 0, &(struct iovec){"c", 1}, 1, &control, sizeof control, 0},
                 0));
    MUST(write(pair[1], "defgh", 5));
    GIVES(RESULT(&reader), 3);
}

/* This option too makes the kernel say that it has dropped control data. */
static void goes_on_without_labels(void) {
    int pair[2];
    struct call reader;
    unix_pair(pair);
    setsockopt(pair[0], SOL_SOCKET, SO_PASSSEC, &(int){1}, sizeof(int));
    MUST(write(pair[1], "ab", 2));
    block_in(&reader, receive_eight, pair[0]);
    MUST(write(pair[1], "cdefgh", 6));
    GIVES(RESULT(&reader), 8);
}

static void ends_when_pipe_stops_blocking(void) {
    int ends[2];
    struct call writer;
    static char buffer[PAGE];
    MUST(pipe(ends));
    block_in(&writer, write_plenty, ends[1]);
    MUST(fcntl(ends[1], F_SETFL, O_NONBLOCK));
    MUST(read(ends[0], buffer, PAGE));
    GIVES(RESULT(&writer), fcntl(ends[0], F_GETPIPE_SZ) + PAGE);
}

static long write_pieces(long fd) {
    static struct iovec pieces[PIECES];
    for (int i = 0; i < PIECES; i++) pieces[i] = (struct iovec){plenty, PIECE};
    return writev(fd, pieces, PIECES);
}

static void packets_stay_whole(void) {
    int ends[2];
    struct call writer;
    static char buffer[2 * PAGE];
    MUST(pipe2(ends, O_DIRECT));
    block_in(&writer, write_pieces, ends[1]);
    for (int left = PIECE * PIECES; left > 0; left -= PAGE)
        GIVES(read(ends[0], buffer, sizeof buffer), (left < PAGE ? left : PAGE));
    GIVES(RESULT(&writer), PIECE * PIECES);
}

int main(void) {
    ends_at_urgent_data();
    ends_at_descriptors();
    goes_on_without_labels();
    ends_when_pipe_stops_blocking();
    packets_stay_whole();
    return pass();
}
