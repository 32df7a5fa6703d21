/* A program may close or overwrite every descriptor above 2 while its threads run. New
 * descriptors then start at 3, and sleeping and blocking I/O go on working. */
#include "case.h"
#include <sys/resource.h>

enum { N = 4 };
static atomic_long ticks[N];
static atomic_int done;

static void *ticker(void *arg) {
    for (; !done; ticks[(long)arg]++) CHECK(poll(NULL, 0, 1) == 0, "poll: %m");
    return NULL;
}

static void *echo(void *arg) {
    char c;
    CHECK(read((long)arg, &c, 1) == 1 && write((long)arg, &c, 1) == 1, "echo: %m");
    return NULL;
}

static void still_works(const char *after) {
    int pair[2];
    char c;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    pthread_t t = start(echo, pair[1]);
    nap(10);
    CHECK(write(pair[0], "x", 1) == 1 && read(pair[0], &c, 1) == 1, "I/O after %s: %m", after);
    join(t);
    CHECK(!after[0] || (pair[0] == 3 && pair[1] == 4), "got descriptors %d, %d after %s", pair[0],
          pair[1], after);
    for (int i = 0; i < N; i++) {
        long seen = ticks[i];
        AWAIT(ticks[i] > seen, "a sleeping thread never woke after %s", after);
    }
}

int main(void) {
    pthread_t t[N];
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit));
    int top = limit.rlim_cur < 65536 ? limit.rlim_cur : 65536;
    start_all(t, N, ticker);
    still_works("");
    closefrom(3);
    still_works("closefrom");
    for (int fd = 3; fd < top; fd++) close(fd);
    still_works("a loop of close");
    for (int fd = 3; fd < top; fd++)
        if (fd < 128 || fd >= top - 128) CHECK(dup2(1, fd) == fd, "dup2 onto %d: %m", fd);
    if (syscall(SYS_close_range, 3, ~0U, 0) < 0) closefrom(3);
    still_works("dup2 and close_range");
    done = 1;
    join_all(t, N);
    return pass();
}
