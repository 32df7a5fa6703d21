/* A call that has moved its first byte goes on with that file to its end, however soon its number
 * is closed or replaced, and while other threads do the same and take the numbers over. */
#include "sockets.h"
#include <sys/ioctl.h>

enum { DRIVERS = 6, LENGTH = 20000 };
enum { BY_CLOSE, BY_DUP2, BY_CLOSE_RANGE, WAYS };
static atomic_int finished;

struct transfer {
    int fd;
    char data[LENGTH];
};

static void *send_whole(void *argument) {
    struct transfer *transfer = argument;
    GIVES(write(transfer->fd, transfer->data, LENGTH), LENGTH);
    return NULL;
}

static void *receive_whole(void *argument) {
    struct transfer *transfer = argument;
    GIVES(recv(transfer->fd, transfer->data, LENGTH, MSG_WAITALL), LENGTH);
    return NULL;
}

static int unread(int fd) {
    int bytes;
    MUST(ioctl(fd, FIONREAD, &bytes));
    return bytes;
}

static void lose_number(int fd, int way) {
    if (way == BY_DUP2) MUST(dup2(STDIN_FILENO, fd));
    MUST(way == BY_CLOSE_RANGE ? close_range(fd, fd, 0) : close(fd));
}

static void one_round(int sends, int way, char mark) {
    int pair[2];
    struct transfer theirs, ours;
    unix_pair(pair);
    theirs.fd = pair[0], ours.fd = pair[1];
    memset(sends ? theirs.data : ours.data, mark, LENGTH);
    SET_OPTION(pair[0], SO_SNDBUF, int, 2048);
    if (!sends) MUST(write(pair[1], &mark, 1));
    pthread_t t = start(sends ? send_whole : receive_whole, (long)&theirs);
    while (sends ? !unread(pair[1]) : unread(pair[0])) sched_yield();
    lose_number(pair[0], way);
    if (sends)
        receive_whole(&ours);
    else
        GIVES(write(pair[1], ours.data, LENGTH - 1), LENGTH - 1);
    join(t);
    CHECK(!memcmp(ours.data, theirs.data, LENGTH), "the data is another stream's");
    GIVES(read_byte(pair[1]), 0);
    MUST(close(pair[1]));
}

static void *drive(void *index) {
    unsigned seed = (long)index;
    for (double end = now() + 1; now() < end;)
        one_round(rand_r(&seed) % 2, rand_r(&seed) % WAYS, (char)rand_r(&seed));
    finished++;
    return NULL;
}

int main(void) {
    pthread_t t[DRIVERS];
    start_all(t, DRIVERS, drive);
    AWAIT(finished == DRIVERS, "%d drivers have stalled", DRIVERS - finished);
    join_all(t, DRIVERS);
    return pass();
}
