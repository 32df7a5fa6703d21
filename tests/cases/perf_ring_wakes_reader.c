/* A perf ring reports each wake-up to the first who polls it, and that must be the program: in
 * poll, in epoll_wait, in a poll of its set, or in a wait that began before the ring was added. */
#include "sockets.h"
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/mman.h>

enum { PAGE = 4096 };
enum adding { NO_SET, BEFORE, MEANWHILE, MEANWHILE_BY_COPY };
static int orders[2], ring;

/* Takes a page fault for each byte that it is sent. */
static void fault_on_order(long arg) {
    close(orders[1]);
    do {
        volatile char *page = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        MUST(write(orders[0], "x", 1));
    } while (read_byte(orders[0]) > 0);
}

static void cause_event(void) {
    MUST(write(orders[1], "x", 1));
    GIVES(read_byte(orders[1]), 'x');
}

static long in_poll(long fd) {
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1);
}

static long in_epoll(long set) {
    return epoll_wait(set, &(struct epoll_event){0}, 1, -1);
}

static void is_woken(long (*wait)(long), enum adding adding) {
    struct call waiter;
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    MUST(poll(&(struct pollfd){ring, POLLIN, 0}, 1, 0));
    if (adding == BEFORE) MUST(epoll_ctl(set, EPOLL_CTL_ADD, ring, &event));
    block_in(&waiter, wait, adding == NO_SET ? ring : set);
    int copy = adding == MEANWHILE_BY_COPY ? dup(set) : set;
    if (adding >= MEANWHILE) MUST(epoll_ctl(copy, EPOLL_CTL_ADD, ring, &event));
    await_blocked(&waiter);
    cause_event();
    GIVES(RESULT(&waiter), 1);
    if (copy != set) close(copy);
    close(set);
}

int main(void) {
    unix_pair(orders);
    pid_t child = fork_to(fault_on_order, 0);
    GIVES(read_byte(orders[1]), 'x');
    cause_event();
    wake_weft();
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_IP,
                                         .exclude_kernel = 1,
                                         .wakeup_events = 1};
    if ((ring = syscall(SYS_perf_event_open, &attributes, child, -1, -1, 0)) < 0)
        skip("no perf events");
    CHECK(mmap(NULL, 9 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0) != MAP_FAILED,
          "mmap: %m");
    is_woken(in_poll, NO_SET);
    is_woken(in_epoll, BEFORE);
    is_woken(in_poll, BEFORE);
    is_woken(in_epoll, MEANWHILE);
    is_woken(in_epoll, MEANWHILE_BY_COPY);
    close(orders[1]);
    GIVES(reap(child), 0);
    return pass();
}
