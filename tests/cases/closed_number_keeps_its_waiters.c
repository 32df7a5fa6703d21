/* Blocked calls stay with their file however its number goes: in a range, by a dup2 that fails, or
 * back to the same file. That holds too for an event loop that has only just begun to wait. */
#include "sockets.h"
#include <sys/epoll.h>

static atomic_int rounds;

static void range_is_closed(void) {
    int pair[2];
    struct call reader;
    unix_pair(pair);
    block_in(&reader, read_byte, pair[1]);
    closefrom(pair[1]);
    MUST(write(pair[0], "x", 1));
    GIVES(RESULT(&reader), 'x');
    GIVES(read_byte(pair[0]), 0);
    close(pair[0]);
}

/* The file may wait at any high number. */
static void high_numbers_are_taken(void) {
    int pair[2];
    struct call reader;
    unix_pair(pair);
    block_in(&reader, read_byte, pair[1]);
    MUST(close(pair[1]));
    for (int fd = 1023; fd > 1000; fd--) {
        FAILS(dup2(999, fd), EBADF);
        GIVES(fd % 2 ? dup2(1, fd) : fcntl(1, F_DUPFD, fd), fd);
    }
    MUST(write(pair[0], "x", 1));
    GIVES(RESULT(&reader), 'x');
    GIVES(read_byte(pair[0]), 0);
    closefrom(pair[0]);
}

static void number_returns_to_file(int fails) {
    int pair[2];
    struct call first, second;
    unix_pair(pair);
    int copy = dup(pair[0]);
    block_in(&first, read_byte, pair[0]);
    if (fails)
        FAILS(dup3(copy, pair[0], -1), EINVAL);
    else
        MUST(dup2(copy, pair[0]));
    block_in(&second, read_byte, pair[0]);
    MUST(write(pair[1], "xx", 2));
    GIVES(RESULT(&first), 'x');
    GIVES(RESULT(&second), 'x');
    close(copy);
    close_pair(pair);
}

static long event_loop(long set) {
    for (struct epoll_event event; epoll_wait(set, &event, 1, -1) == 1; rounds++)
        if (read_byte(event.data.fd) == 'q') return 0;
    return -1;
}

static void event_loop_loses_number(void) {
    int pair[2], set = epoll_create1(0);
    struct call loop;
    unix_pair(pair);
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){EPOLLIN, {.fd = pair[0]}}));
    block_in(&loop, event_loop, set);
    for (int round = 1; round <= 3; round++) {
        MUST(write(pair[1], "x", 1));
        AWAIT(rounds == round, "the loop missed an event");
    }
    await_blocked(&loop);
    MUST(close(set));
    nap(50);
    MUST(write(pair[1], "q", 1));
    CHECK(RESULT(&loop) == 0, "epoll_wait: %m");
    close_pair(pair);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    range_is_closed();
    high_numbers_are_taken();
    number_returns_to_file(0);
    number_returns_to_file(1);
    event_loop_loses_number();
    return pass();
}
