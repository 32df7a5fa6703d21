/* A handled signal ends a blocked call with EINTR. With SA_RESTART, read and sem_wait
 * carry on instead, while poll, epoll_wait, nanosleep and a timed recv still fail. */
#include "case.h"
#include <sys/epoll.h>

enum { READ, SEM_WAIT, POLL, EPOLL_WAIT, NANOSLEEP, TIMED_RECV, CALLS };
static const char *names[] = {"read", "sem_wait", "poll", "epoll_wait", "nanosleep", "timed recv"};
static atomic_int handled, returned;
static int fds[2], pair[2], epoll;
static sem_t sem;

static void on_signal(int sig) {
    handled++;
}

static void *caller(void *arg) {
    struct timespec left = {0, 0};
    struct epoll_event event;
    char c;
    int result = -1;
    switch ((long)arg) {
    case READ: result = read(fds[0], &c, 1); break;
    case SEM_WAIT: result = sem_wait(&sem); break;
    case POLL: result = poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1); break;
    case EPOLL_WAIT: result = epoll_wait(epoll, &event, 1, -1); break;
    case NANOSLEEP: result = nanosleep(&(struct timespec){60, 0}, &left); break;
    case TIMED_RECV: result = recv(pair[0], &c, 1, 0); break;
    }
    long err = result < 0 ? errno : 0;
    if ((long)arg == NANOSLEEP) CHECK(left.tv_sec >= 45 && left.tv_sec <= 60, "wrong time left");
    returned = 1;
    return (void *)err;
}

int main(void) {
    MUST(pipe(fds));
    MUST(epoll = epoll_create1(0));
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    MUST(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){60, 0},
                    sizeof(struct timeval)));
    sem_init(&sem, 0, 0);
    for (int restart = 0; restart < 2; restart++)
        for (int call = 0; call < CALLS; call++) {
            int resumes = restart && call <= SEM_WAIT;
            handle(SIGUSR1, on_signal, restart ? SA_RESTART : 0);
            handled = returned = 0;
            pthread_t t = start(caller, call);
            /* Keep signalling: the first signals may arrive before the call begins. */
            for (double end = now() + 10; !returned && !(resumes && handled >= 8); nap(3)) {
                CHECK(now() < end, "%s was not interrupted (SA_RESTART %d)", names[call], restart);
                pthread_kill(t, SIGUSR1);
            }
            if (resumes) MUST(call == READ ? write(fds[1], "x", 1) : sem_post(&sem));
            long err = (long)join(t);
            CHECK(err == (resumes ? 0 : EINTR), "%s (SA_RESTART %d): %s", names[call], restart,
                  strerror(err));
            CHECK(handled > 0, "%s returned but the handler never ran", names[call]);
        }
    return pass();
}
