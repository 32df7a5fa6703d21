/* A file's signals go to the thread that is named as its owner. If the owner stands for the whole
 * process, as one does that took a lease or asked for news of a folder, they go to some thread.
 * They still do after spare kernel threads have had time to retire. */
#include "sockets.h"
#include <sys/stat.h>

enum { NAMED, NAMED_AS_PROCESS, LEASE, NOTIFY, WAYS, EVENTS = 5 };
static atomic_int ready, signals[WAYS], strays;
static int pairs[WAYS][2];
static __thread long own_way = -1;

static void count_signal(int signal) {
    signal - SIGRTMIN == own_way ? signals[own_way]++ : strays++;
}

static void *own_a_file(void *way) {
    own_way = (long)way;
    unix_pair(pairs[own_way]);
    int fd = own_way == LEASE    ? open("leased", O_RDONLY)
             : own_way == NOTIFY ? open("watched", O_RDONLY)
                                 : pairs[own_way][0];
    MUST(fcntl(fd, F_SETSIG, SIGRTMIN + (int)own_way));
    /* Any call that blocks in the kernel leaves the thread on an M that is not needed for long. */
    OK(clock_nanosleep(CLOCK_BOOTTIME, 0, &(struct timespec){0, 20000000}, NULL));
    if (own_way == NAMED) MUST(fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}));
    if (own_way == NAMED_AS_PROCESS) MUST(fcntl(fd, F_SETOWN, gettid()));
    if (own_way < LEASE) MUST(fcntl(fd, F_SETFL, O_ASYNC));
    if (own_way == LEASE && fcntl(fd, F_SETLEASE, F_RDLCK)) skip("no leases");
    if (own_way == NOTIFY && fcntl(fd, F_NOTIFY, DN_CREATE)) skip("no dnotify");
    if (own_way == NAMED) GIVES(fcntl(fd, F_GETOWN), gettid());
    for (ready++;;) pause();
}

static void expect_signals(int way, int count) {
    AWAIT(signals[way] + strays == count, "way %d: its owner got %d signals", way, signals[way]);
    CHECK(way != NAMED || !strays, "others got %d of a thread's signals", strays);
    strays = 0;
    nap(50);
}

int main(void) {
    pthread_t owners[WAYS];
    close(creat("leased", 0600));
    mkdir("watched", 0700);
    for (int way = 0; way < WAYS; way++) handle(SIGRTMIN + way, count_signal, SA_RESTART);
    start_all(owners, WAYS, own_a_file);
    AWAIT(ready == WAYS, "the owners did not start");
    nap(700);

    for (int i = 0; i < EVENTS; i++) MUST(write(pairs[NAMED][1], "x", 1));
    expect_signals(NAMED, EVENTS);
    MUST(write(pairs[NAMED_AS_PROCESS][1], "x", 1));
    expect_signals(NAMED_AS_PROCESS, 1);
    FAILS(open("leased", O_WRONLY | O_NONBLOCK), EAGAIN);
    expect_signals(LEASE, 1);
    MUST(mkdir("watched/new", 0700));
    expect_signals(NOTIFY, 1);
    MUST(rmdir("watched/new"));
    return pass();
}
