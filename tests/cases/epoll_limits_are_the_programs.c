/* Sets in which threads have waited count for nothing against the kernel's limits on nesting: more
 * than 500 may share one descriptor, and a chain of them may be as deep as ever. */
#include "sockets.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum { SETS = 600, DEEPEST = 5 };
static int stop;
static sem_t added;

static int used_set(void) {
    int set = epoll_create1(0);
    MUST(set);
    GIVES(epoll_wait(set, &(struct epoll_event){0}, 1, 1), 0);
    return set;
}

static void add(int set, int fd) {
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}));
}

static void *await_stop(void *arg) {
    int set = used_set();
    add(set, stop);
    sem_post(&added);
    GIVES(epoll_wait(set, &(struct epoll_event){0}, 1, -1), 1);
    close(set);
    return NULL;
}

/* The last pair of sets is the program's own nesting, for which the kernel counts all paths. */
static void sets_share_a_descriptor(void) {
    pthread_t t[SETS];
    MUST(stop = eventfd(0, 0));
    start_all(t, SETS, await_stop);
    for (int i = 0; i < SETS; i++) MUST(sem_wait(&added));
    int inner = epoll_create1(0), outer = epoll_create1(0);
    add(outer, inner);
    add(inner, stop);
    MUST(eventfd_write(stop, 1));
    join_all(t, SETS);
}

static void sets_form_a_chain(void) {
    int member = eventfd(1, 0);
    for (int depth = 0; depth < DEEPEST; depth++) {
        int set = used_set();
        add(set, member);
        member = set;
    }
    GIVES(epoll_wait(member, &(struct epoll_event){0}, 1, -1), 1);
}

int main(void) {
    wake_weft();
    MUST(sem_init(&added, 0, 0));
    sets_form_a_chain();
    sets_share_a_descriptor();
    return pass();
}
