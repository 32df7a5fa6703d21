/* usage: waits HOW
 * Every thread blocks. Some ways are deadlocks; the others end after 1.6 s, which is longer than
 * weft takes to report one, and the program then exits with 0. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { DELAY_US = 1600000 };

static const char *how;
static sem_t own, *released = &own;
static pthread_mutex_t mutex;
static pthread_t waiter;
static int ends[2];

static int is(const char *name) {
    return strcmp(how, name) == 0;
}

static void release(int signal) {
    (void)signal;
    sem_post(released);
}

static void *wait_for_release(void *unused) {
    char byte;
    struct timespec deadline = {time(NULL) + 3, 0};
    if (is("bound")) setpriority(PRIO_PROCESS, (id_t)gettid(), 1);
    if (is("descriptor")) return read(ends[0], &byte, 1) == 1 ? unused : NULL;
    if (is("timed-cycle")) return pthread_mutex_timedlock(&mutex, &deadline) ? unused : NULL;
    if (is("robust") || is("inherit")) pthread_mutex_lock(&mutex);
    while (sem_wait(released)) continue;
    return unused;
}

static void *cancel_later(void *unused) {
    usleep(DELAY_US);
    pthread_cancel(waiter);
    return unused;
}

static void release_from_child(void) {
    if (is("process"))
        released =
            mmap(NULL, sizeof own, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(released, is("process"), 0);
    if (is("handler")) signal(SIGUSR1, release);
    if (fork()) return;
    usleep(DELAY_US);
    if (is("handler")) kill(getppid(), SIGUSR1);
    release(0);
    _exit(write(ends[1], "", 1) != 1);
}

static void filter_all_threads(void) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                &(struct sock_fprog){1, &allow}))
        exit(1);
}

static void *relock(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
    return unused;
}

/* One thread waits for itself, and the main thread looks for any trace of the reporter. */
static int outlive_report(void) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    pthread_mutex_init(&mutex, NULL);
    pthread_create(&waiter, NULL, relock, NULL);
    for (int i = 0; i < 3000; i++) {
        if (waitpid(-1, NULL, WNOHANG) != -1) return 1;
        usleep(1000);
    }
    sigpending(&children);
    return sigismember(&children, SIGCHLD);
}

int main(int argc, char **argv) {
    how = argv[argc - 1];
    if (is("outlive")) return outlive_report();
    if (pipe(ends) || sem_init(&own, 0, 0)) return 1;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (is("robust")) pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (is("inherit")) pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutex, &attributes);
    pthread_mutex_lock(&mutex);
    if (is("descriptor") || is("handler") || is("process")) release_from_child();
    pthread_create(&waiter, NULL, wait_for_release, NULL);
    pthread_t canceller;
    if (is("cancel")) pthread_create(&canceller, NULL, cancel_later, NULL);
    if (is("filtered")) filter_all_threads();
    if (is("main-exits")) pthread_exit(NULL);
    return pthread_join(waiter, NULL);
}
