/* SIGPIPE and SIGXFSZ go to the thread whose write failed, before the write returns, and stay
 * pending for that thread alone if it blocks them. MSG_NOSIGNAL raises nothing. */
#include "case.h"
#include <sys/resource.h>

enum { N = 4, FILE_LIMIT = 1 << 20 };
static __thread volatile int caught;
static atomic_int handled;

static void note(int sig) {
    caught = sig;
    handled++;
}
static void expect(int sig) {
    GIVES(caught, sig);
    caught = 0;
}
static void *nothing_pending(void *arg) {
    CHECK(!is_pending(SIGPIPE), "another thread sees the writer's SIGPIPE");
    return NULL;
}
static void *close_soon(void *fd) {
    nap(20);
    close((long)fd);
    return NULL;
}

static void *writer(void *arg) {
    static const char big[1 << 20];
    int ends[2], pair[2];
    MUST(pipe(ends));
    pthread_t closer = start(close_soon, ends[0]);
    CHECK(write(ends[1], big, sizeof big) < (long)sizeof big, "an unread write completed");
    expect(SIGPIPE);
    join(closer);

    mask(SIG_BLOCK, SIGPIPE);
    FAILS(write(ends[1], "x", 1), EPIPE);
    join(start(nothing_pending, 0));
    CHECK(is_pending(SIGPIPE) && !caught, "the blocked SIGPIPE is not pending");
    mask(SIG_UNBLOCK, SIGPIPE);
    expect(SIGPIPE);

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    close(pair[0]);
    FAILS(send(pair[1], "x", 1, MSG_NOSIGNAL), EPIPE);
    expect(0);
    FAILS(send(pair[1], "x", 1, 0), EPIPE);
    expect(SIGPIPE);

    FAILS(pwrite(fileno(tmpfile()), "x", 1, FILE_LIMIT), EFBIG);
    expect(SIGXFSZ);
    return NULL;
}

int main(void) {
    pthread_t t[N];
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_LIMIT, FILE_LIMIT}));
    handle(SIGPIPE, note, 0);
    handle(SIGXFSZ, note, 0);
    start_all(t, N, writer);
    join_all(t, N);
    GIVES(handled, 4 * N);
    return pass();
}
