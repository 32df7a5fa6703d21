/* Common to every case. A case prints "ok" and exits 0, prints what was wrong
 * and exits 1, or exits 77 when it lacks a privilege or a kernel feature. */
#ifndef CASE_H
#define CASE_H
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifndef __cplusplus
#include <stdatomic.h>
#endif

/* Takes no stdio lock, so it works whatever the other threads hold. */
__attribute__((noreturn, format(printf, 3, 4))) static inline void fail(const char *file, int line,
                                                                        const char *format, ...) {
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    dprintf(1, "%s:%d: %s\n", basename(file), line, text);
    _exit(1);
}
__attribute__((noreturn)) static inline void skip(const char *why) {
    dprintf(1, "%s\n", why);
    _exit(77);
}

#define FAIL(...) fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(cond, ...)                                                                           \
    do {                                                                                           \
        if (!(cond)) FAIL(__VA_ARGS__);                                                            \
    } while (0)
/* For calls that report failure as -1 and errno. */
#define MUST(call) CHECK((call) >= 0, "%s: %m", #call)
/* For calls that must fail with that errno. */
#define FAILS(call, error) CHECK((call) == -1 && errno == (error), "%s: not %s (%m)", #call, #error)
/* For calls that return an error number. */
#define GIVES(call, expected)                                                                      \
    do {                                                                                           \
        int got_ = (call);                                                                         \
        CHECK(got_ == (expected), "%s gave %d, not %s", #call, got_, #expected);                   \
    } while (0)
#define OK(call) GIVES(call, 0)
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
/* Sleeps until cond holds; fails with the message after ten seconds. */
#define AWAIT(cond, ...)                                                                           \
    for (double limit_ = now() + 10; !(cond); nap(1)) CHECK(now() < limit_, __VA_ARGS__)

static inline double seconds(clockid_t id) {
    struct timespec t;
    MUST(clock_gettime(id, &t));
    return t.tv_sec + t.tv_nsec / 1e9;
}
static inline double now(void) {
    return seconds(CLOCK_MONOTONIC);
}
/* The time on that clock, ms from now. */
static inline struct timespec after(clockid_t id, double ms) {
    struct timespec t;
    MUST(clock_gettime(id, &t));
    long ns = t.tv_nsec + (long)(ms * 1e6);
    t.tv_sec += ns / 1000000000;
    t.tv_nsec = ns % 1000000000;
    return t;
}
/* Sleeps for ms, signals or not. */
static inline void nap(int ms) {
    struct timespec t = {ms / 1000, ms % 1000 * 1000000L};
    while (nanosleep(&t, &t) < 0 && errno == EINTR) {
    }
}
/* Stays busy for ms of wall time without blocking or yielding. */
static inline void spin(double ms) {
    for (double end = now() + ms / 1e3; now() < end;)
        for (int i = 0; i < 500; i++) __asm__ volatile("");
}

/* Tests set WEFT_STRICT exactly when they preload weft. */
static inline int under_weft(void) {
    return getenv("WEFT_STRICT") != NULL;
}
static inline int usable_cpus(void) {
    cpu_set_t set;
    MUST(sched_getaffinity(0, sizeof set, &set));
    return CPU_COUNT(&set);
}
static inline int procs(void) {
    const char *text = getenv("WEFT_PROCS");
    return text ? atoi(text) : usable_cpus();
}
/* Reads a small file whole, as a string. Returns its length, or -1 if it cannot be read. */
static inline long slurp(const char *path, char *text, size_t size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return -1;
    long length = read(fd, text, size - 1);
    close(fd);
    text[length < 0 ? 0 : length] = 0;
    return length;
}
/* The number after a key such as "\nPid:" in a status file of /proc. */
static inline long status_field(const char *path, const char *key) {
    char text[8192];
    CHECK(slurp(path, text, sizeof text) > 0, "%s: %m", path);
    const char *found = strstr(text, key);
    CHECK(found, "%s lacks the field%s", path, key);
    return atol(found + strlen(key));
}
static inline long kernel_threads(void) {
    return status_field("/proc/self/status", "\nThreads:");
}
/* Before Linux 6.4 a pipe cannot be tried without blocking, so its reader holds a kernel thread. */
static inline int reads_can_park(void) {
    int ends[2];
    char byte;
    struct iovec piece = {&byte, 1};
    MUST(pipe(ends));
    int refused = preadv2(ends[0], &piece, 1, -1, RWF_NOWAIT) < 0 && errno == EOPNOTSUPP;
    close(ends[0]);
    close(ends[1]);
    return !refused;
}
/* Under weft, threads that are parked and unbound hold no kernel thread. */
static inline void expect_few_kernel_threads(void) {
    if (under_weft() && reads_can_park())
        AWAIT(kernel_threads() <= procs() + 4, "%ld kernel threads on %d Ps", kernel_threads(),
              procs());
}

/* No kernel thread has an id this high, and every G but the main one does. */
enum { FIRST_VIRTUAL_TID = 1 << 22 };
static int saw_a_g;
/* Shows pass() that threads are Gs. start() does it for the first thread that it makes; a case
 * that makes its threads in another way calls it from one of them. */
static inline void witness(void) {
    if (gettid() >= FIRST_VIRTUAL_TID) __atomic_store_n(&saw_a_g, 1, __ATOMIC_SEQ_CST);
}
static inline int pass(void) {
    CHECK(!under_weft() || __atomic_load_n(&saw_a_g, __ATOMIC_SEQ_CST), "no thread ran as a G");
    dprintf(1, "ok\n");
    return 0;
}

static void *(*first_function)(void *);
static inline void *first_thread(void *arg) {
    witness();
    return first_function(arg);
}
static inline pthread_t start_with(const pthread_attr_t *attr, void *(*fn)(void *), long arg) {
    pthread_t t;
    void *(*none)(void *) = NULL;
    if (__atomic_compare_exchange_n(&first_function, &none, fn, 0, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST))
        fn = first_thread;
    int err = pthread_create(&t, attr, fn, (void *)arg);
    CHECK(err == 0, "pthread_create: %s", strerror(err));
    return t;
}
static inline pthread_t start(void *(*fn)(void *), long arg) {
    return start_with(NULL, fn, arg);
}
static inline void *join(pthread_t t) {
    void *result;
    int err = pthread_join(t, &result);
    CHECK(err == 0, "pthread_join: %s", strerror(err));
    return result;
}
/* Thread i of n gets i as its argument. */
static inline void start_all(pthread_t *t, int n, void *(*fn)(void *)) {
    for (int i = 0; i < n; i++) t[i] = start(fn, i);
}
static inline void join_all(pthread_t *t, int n) {
    for (int i = 0; i < n; i++) join(t[i]);
}

static inline void *identity(void *arg) {
    return arg;
}
/* weft sleeps until the first thread is made. */
static inline void wake_weft(void) {
    join(start(identity, 0));
}

static inline void init_mutex(pthread_mutex_t *m, int type, int protocol, int shared, int robust) {
    pthread_mutexattr_t attr;
    OK(pthread_mutexattr_init(&attr));
    OK(pthread_mutexattr_settype(&attr, type));
    OK(pthread_mutexattr_setprotocol(&attr, protocol));
    OK(pthread_mutexattr_setpshared(&attr, shared));
    OK(pthread_mutexattr_setrobust(&attr, robust));
    OK(pthread_mutex_init(m, &attr));
}

/* A listening TCP socket on a free loopback port, whose address it stores. */
static inline int listen_on_loopback(struct sockaddr_in *address) {
    socklen_t size = sizeof *address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    MUST(fd);
    memset(address, 0, size);
    address->sin_family = AF_INET;
    address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    MUST(bind(fd, (struct sockaddr *)address, size));
    MUST(listen(fd, SOMAXCONN));
    MUST(getsockname(fd, (struct sockaddr *)address, &size));
    return fd;
}
static inline int connect_to(const struct sockaddr_in *address) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    MUST(fd);
    MUST(connect(fd, (const struct sockaddr *)address, sizeof *address));
    return fd;
}

static inline sigset_t set_of(int sig) {
    sigset_t set;
    sigemptyset(&set);
    if (sig) sigaddset(&set, sig);
    return set;
}
static inline int is_pending(int sig) {
    sigset_t set;
    MUST(sigpending(&set));
    return sigismember(&set, sig);
}
static inline void handle_info(int sig, void (*fn)(int, siginfo_t *, void *), int flags) {
    struct sigaction sa;
    memset(&sa, 0, sizeof sa);
    sa.sa_sigaction = fn;
    sa.sa_flags = flags | SA_SIGINFO;
    MUST(sigaction(sig, &sa, NULL));
}
static inline void handle(int sig, void (*fn)(int), int flags) {
    struct sigaction sa;
    memset(&sa, 0, sizeof sa);
    sa.sa_handler = fn;
    sa.sa_flags = flags;
    MUST(sigaction(sig, &sa, NULL));
}
/* pthread_sigmask for a set of one signal, or for the empty set if sig is 0. */
static inline void mask(int how, int sig) {
    sigset_t set = set_of(sig);
    CHECK(pthread_sigmask(how, &set, NULL) == 0, "pthread_sigmask failed");
}
/* The calling thread's blocked signals, one BIT each. */
#define BIT(sig) (1UL << ((sig)-1))
static inline unsigned long blocked(void) {
    sigset_t set;
    unsigned long bits = 0;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0, "pthread_sigmask failed");
    for (int sig = 1; sig <= 64; sig++)
        if (sigismember(&set, sig) == 1) bits |= BIT(sig);
    return bits;
}
/* Waits for a child: its exit status, or 128 plus the signal that ended it. */
static inline int reap(pid_t pid) {
    int status;
    CHECK(waitpid(pid, &status, 0) == pid, "waitpid: %m");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
/* Runs fn in a forked child, which exits with 0 if fn returns. */
static inline pid_t fork_to(void (*fn)(long), long arg) {
    pid_t pid = fork();
    MUST(pid);
    if (pid != 0) return pid;
    fn(arg);
    _exit(0);
}
/* Runs fn in a process of its own, in which weft has yet to wake. */
static inline void in_child(void (*fn)(long), long arg) {
    int status = reap(fork_to(fn, arg));
    if (status == 77) _exit(77);
    CHECK(status == 0, "part %ld ended with status %d", arg, status);
}
/* The path of libs/NAME.c, as built. It is good until the next call. */
static inline const char *library(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s.so", getenv("WEFT_CASE_LIBS"), name);
    return path;
}
/* Stays busy until the calling thread has used ms more of CPU time. */
static inline void use_cpu(double ms) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + ms / 1e3;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        spin(0.05);
}
#endif
