/* A blocked call goes on with its file when the number is closed or replaced, even if the process
 * has no other number left and may not raise its limit. The number is free at once. */
#include "sockets.h"
#include <sys/epoll.h>
#include <sys/resource.h>

enum { LIMIT = 1024 };

static void fill_table(void) {
    while (dup(1) >= 0) continue;
}

static long wait_in_set(long set) {
    return epoll_wait(set, &(struct epoll_event){0}, 1, 60000);
}

static void reader_goes_on(int replaces) {
    int old[2], new[2];
    struct call reader;
    unix_pair(old);
    unix_pair(new);
    block_in(&reader, read_byte, old[0]);
    fill_table();
    if (!replaces) MUST(close(old[0]));
    GIVES(replaces ? dup2(new[0], old[0]) : dup(new[0]), old[0]);
    MUST(write(new[1], "n", 1));
    MUST(write(old[1], "o", 1));
    GIVES(RESULT(&reader), 'o');
    GIVES(read_byte(old[0]), 'n');
    GIVES(read_byte(old[1]), 0);
    closefrom(3);
}

static void writer_goes_on(void) {
    int ends[2];
    struct call writer;
    static char buffer[1 << 16];
    long total = 0;
    MUST(pipe(ends));
    block_in(&writer, write_plenty, ends[1]);
    fill_table();
    MUST(close(ends[1]));
    for (long got; (got = read(ends[0], buffer, sizeof buffer)) > 0;) total += got;
    CHECK(total == sizeof plenty && RESULT(&writer) == total, "%ld bytes arrived", total);
    closefrom(3);
}

static void set_goes_on(void) {
    int pair[2], set = epoll_create1(0);
    struct call waiter;
    unix_pair(pair);
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){.events = EPOLLIN}));
    block_in(&waiter, wait_in_set, set);
    fill_table();
    MUST(close(set));
    MUST(write(pair[1], "x", 1));
    GIVES(RESULT(&waiter), 1);
    closefrom(3);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT})) skip("the hard limit is too low");
    reader_goes_on(0);
    reader_goes_on(1);
    writer_goes_on();
    set_goes_on();
    return pass();
}
