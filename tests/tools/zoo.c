/* usage: zoo [CROWD]
 * A thread in each state, and CROWD more that wait alike. It says "ready", and runs until SIGTERM,
 * at which it says whether any call was ever disturbed. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#define THREAD(function, name)                                                                     \
    static void function(void);                                                                    \
    static void *start_##function(void *unused) {                                                  \
        pthread_setname_np(pthread_self(), name);                                                  \
        started++;                                                                                 \
        function();                                                                                \
        return unused;                                                                             \
    }                                                                                              \
    __attribute__((noinline)) static void function(void)

static atomic_int started, disturbed;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t empty;
static int silent[2];

THREAD(spin, "spinner") {
    for (volatile unsigned long turns = 0;;) turns++;
}

THREAD(want_mutex, "locker") {
    volatile int clue = 42;
    disturbed += pthread_mutex_lock(&held) + clue;
}

THREAD(want_rwlock, "rdlocker") {
    disturbed += pthread_rwlock_rdlock(&written) + 1;
}

THREAD(want_signal, "q\"\\\033[31m\n\xff\xc3\xa9") {
    pthread_mutex_lock(&guard);
    for (;;) pthread_cond_wait(&never, &guard);
}

THREAD(want_input, "reader") {
    char byte;
    disturbed += (int)read(silent[0], &byte, 1) + 2;
}

THREAD(want_file_lock, "flocker") {
    flock(open("/proc/self/exe", O_RDONLY), LOCK_EX);
    disturbed += flock(open("/proc/self/exe", O_RDONLY), LOCK_EX) + 2;
}

THREAD(doze, "sleeper") {
    disturbed += (int)sleep(1000) + 1;
}

/* It is bound, so its waits are the kernel's own, which a careless tracer would interrupt. */
THREAD(alternate, "bound") {
    setpriority(PRIO_PROCESS, (id_t)gettid(), 1);
    struct epoll_event event;
    for (int poller = epoll_create1(0);; disturbed += epoll_wait(poller, &event, 1, 1) != 0)
        for (volatile int turns = 0; turns < 300000;) turns++;
}

THREAD(queue_up, "crowd") {
    disturbed += sem_wait(&empty) + 2;
}

int main(int argc, char **argv) {
    void *(*const kinds[])(void *) = {start_spin,           start_spin,        start_want_mutex,
                                      start_want_rwlock,    start_want_signal, start_want_input,
                                      start_want_file_lock, start_doze,        start_alternate};
    int count = sizeof kinds / sizeof *kinds, total = count + (argc > 1 ? atoi(argv[1]) : 0);
    sigset_t end;
    sigemptyset(&end);
    sigaddset(&end, SIGTERM);
    sigprocmask(SIG_BLOCK, &end, NULL);
    if (pipe(silent) || sem_init(&empty, 0, 0)) return 1;
    pthread_mutex_lock(&held);
    pthread_rwlock_wrlock(&written);
    pthread_t thread;
    for (int i = total; i--;)
        if (pthread_create(&thread, NULL, i < count ? kinds[i] : start_queue_up, NULL)) return 1;
    while (started < total) sched_yield();
    usleep(100000); /* no call tells that another thread has blocked */
    dprintf(1, "ready\n");
    sigwaitinfo(&end, NULL);
    dprintf(1, "%d calls disturbed\n", disturbed);
    return 0;
}
