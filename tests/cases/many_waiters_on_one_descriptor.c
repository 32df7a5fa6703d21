/* Threads blocked on one descriptor each get their share, whether the data comes at once or bit
 * by bit. shutdown wakes all readers, writers and acceptors, and a reader and a writer coexist. */
#include "case.h"

enum { N = 64 };
static int fd;
static atomic_int returned;
static char big[4 << 20];

static void *read_one(void *arg) {
    char byte;
    long result = read(fd, &byte, 1);
    returned++;
    return (void *)(result == 1 ? byte : result);
}
static void *send_big(void *arg) {
    return (void *)send(fd, big, sizeof big, MSG_NOSIGNAL);
}
static void *accept_in_vain(void *arg) {
    FAILS(accept(fd, NULL, NULL), EINVAL);
    return NULL;
}

static void park_all(pthread_t *t, void *(*fn)(void *)) {
    returned = 0;
    start_all(t, N, fn);
    nap(30);
    expect_few_kernel_threads();
}

static void share(const int ends[2]) {
    pthread_t t[N];
    char bytes[N];
    long sum = 0;
    for (int i = 0; i < N; i++) bytes[i] = i + 1;
    fd = ends[0];
    park_all(t, read_one);
    for (int i = 0; i < N / 2; i++) {
        MUST(write(ends[1], &bytes[i], 1));
        AWAIT(returned == i + 1, "%d readers returned for %d bytes", returned, i + 1);
    }
    MUST(write(ends[1], bytes + N / 2, N / 2));
    for (int i = 0; i < N; i++) sum += (long)join(t[i]);
    GIVES(sum, N * (N + 1) / 2);
}

int main(void) {
    pthread_t readers[N], others[N];
    struct sockaddr_in address;
    int ends[2];
    MUST(pipe(ends));
    share(ends);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    share(ends);

    park_all(readers, read_one);
    pthread_t writer = start(send_big, 0);
    static char copy[sizeof big];
    GIVES(recv(ends[1], copy, sizeof copy, MSG_WAITALL), (int)sizeof big);
    GIVES((long)join(writer), (int)sizeof big);
    GIVES(returned, 0);
    park_all(others, send_big);
    MUST(shutdown(fd, SHUT_RDWR));
    for (int i = 0; i < N; i++) {
        GIVES((long)join(readers[i]), 0);
        CHECK((long)join(others[i]) < (long)sizeof big, "an unread send completed");
    }

    fd = listen_on_loopback(&address);
    park_all(others, accept_in_vain);
    MUST(shutdown(fd, SHUT_RDWR));
    join_all(others, N);
    return pass();
}
