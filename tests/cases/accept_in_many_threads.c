/* Threads that all accept on one blocking listener serve each connection exactly once, hold no
 * kernel thread while they wait, and can be cancelled there. */
#include "case.h"

enum { ACCEPTORS = 100, CLIENTS = 8, EACH = 50 };
static struct sockaddr_in address;
static int listener;
static atomic_int served;

static void *acceptor(void *arg) {
    for (long value;;) {
        int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        MUST(fd);
        CHECK(!(fcntl(fd, F_GETFL) & O_NONBLOCK) && fcntl(fd, F_GETFD) == FD_CLOEXEC,
              "wrong flags");
        GIVES(recv(fd, &value, sizeof value, MSG_WAITALL), (int)sizeof value);
        served++;
        value = -value;
        MUST(write(fd, &value, sizeof value));
        close(fd);
    }
    return NULL;
}

static void *client(void *id) {
    for (long i = 0; i < EACH; i++) {
        long value = (long)id * EACH + i, answer;
        int fd = connect_to(&address);
        MUST(write(fd, &value, sizeof value));
        GIVES(recv(fd, &answer, sizeof answer, MSG_WAITALL), (int)sizeof answer);
        CHECK(answer == -value, "got another connection's answer");
        close(fd);
    }
    return NULL;
}

int main(void) {
    pthread_t acceptors[ACCEPTORS], clients[CLIENTS];
    listener = listen_on_loopback(&address);
    start_all(acceptors, ACCEPTORS, acceptor);
    start_all(clients, CLIENTS, client);
    join_all(clients, CLIENTS);
    GIVES(served, CLIENTS * EACH);
    expect_few_kernel_threads();
    for (int i = 0; i < ACCEPTORS; i++) OK(pthread_cancel(acceptors[i]));
    for (int i = 0; i < ACCEPTORS; i++)
        CHECK(join(acceptors[i]) == PTHREAD_CANCELED, "not cancelled");
    return pass();
}
