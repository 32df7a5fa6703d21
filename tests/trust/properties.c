/* usage: properties NAME
 *
 * Checks one promise about security or speed from inside a process. Prints "ok" like a case. */
#include "tests/trust/restrict.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { THREADS = 16, DENIED = SECCOMP_RET_ERRNO | EACCES };
#define GETPPID ((struct rule){SYS_getppid, ANY_ARGUMENTS, 0})

static void in_threads(void *(*run)(void *)) {
    pthread_t threads[THREADS];
    start_all(threads, THREADS, run);
    join_all(threads, THREADS);
}

static long counter(const char *name) {
    long (*read_counter)(const char *) = dlsym(RTLD_DEFAULT, "weft_counter");
    CHECK(read_counter, "weft is not loaded");
    return read_counter(name);
}

static FILE *sink;

static void open_sink(void) {
    sink = fopen("/dev/null", "w");
}

static void *use_common_calls(void *unused) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int ends[2];
    char byte;
    pthread_once(&once, open_sink);
    MUST(pipe(ends));
    GIVES(write(ends[1], "x", 1), 1);
    GIVES(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1), 1);
    GIVES(read(ends[0], &byte, 1), 1);
    flockfile(sink);
    usleep(50);
    fprintf(sink, "%d %f\n", gettid(), seconds(CLOCK_THREAD_CPUTIME_ID));
    fflush(sink);
    funlockfile(sink);
    mask(SIG_BLOCK, SIGUSR1);
    MUST(munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096));
    close(ends[0]);
    close(ends[1]);
    return unused;
}

/* A site that is seldom reached may have its two traps late, but no busy one may go on trapping. */
static void no_trap_in_steady_state(void) {
    enum { ROUNDS = 40, LATE_TRAPS = 4 };
    for (int i = 0; i < ROUNDS; i++) in_threads(use_common_calls);
    long before = counter("traps");
    for (int i = 0; i < ROUNDS; i++) in_threads(use_common_calls);
    long traps = counter("traps") - before;
    CHECK(before > 0 && traps <= LATE_TRAPS, "%ld traps after the first %ld", traps, before);
}

static void require_no_writable_code(void) {
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps, "/proc/self/maps: %m");
    while (fgets(line, sizeof line, maps)) CHECK(!strstr(line, "wxp "), "%s", line);
    fclose(maps);
}

static void no_writable_code(void) {
    require_no_writable_code();
    in_threads(use_common_calls);
    CHECK(counter("rewrites") > 0, "nothing was rewritten");
    require_no_writable_code();
}

static void list_descriptors(char *list, size_t size) {
    FILE *child = popen("LD_PRELOAD= exec ls /proc/self/fd", "r");
    CHECK(child, "popen: %m");
    list[fread(list, 1, size - 1, child)] = '\0';
    CHECK(pclose(child) == 0 && list[0], "ls failed");
}

static void *hold_a_closed_descriptor(void *fd) {
    return (void *)read((int)(long)fd, &(char){0}, 1);
}

static void exec_leaks_no_descriptor(void) {
    char before[4096], later[4096];
    int ends[2];
    list_descriptors(before, sizeof before);
    MUST(pipe2(ends, O_CLOEXEC));
    pthread_t reader = start(hold_a_closed_descriptor, ends[0]);
    nap(20);
    close(ends[0]);
    for (int fd = 1000; fd < 1040; fd++) /* weft's own must move away */
        if (dup2(0, fd) == fd) close(fd);
    list_descriptors(later, sizeof later);
    CHECK(strcmp(before, later) == 0, "a child sees: %s", later);
    close(ends[1]);
    join(reader);
    MUST(setenv("BEFORE", before, 1));
    CHECK(saw_a_g, "no thread ran as a G");
    execl("/bin/sh", "sh", "-c",
          "[ \"$(echo $(ls /proc/self/fd))\" = \"$(echo $BEFORE)\" ] && echo ok", NULL);
    FAIL("exec: %m");
}

static int readable(char *address) {
    return process_vm_readv(getpid(), &(struct iovec){&(char){0}, 1}, 1,
                            &(struct iovec){address, 1}, 1, 0) == 1;
}

static void *check_own_guard(void *wanted) {
    pthread_attr_t attributes;
    char *low;
    size_t size;
    OK(pthread_getattr_np(pthread_self(), &attributes));
    OK(pthread_attr_getstack(&attributes, (void **)&low, &size));
    OK(pthread_attr_destroy(&attributes));
    if (gettid() % 3 == 0) MUST(mprotect(low, 4096, PROT_READ | PROT_WRITE));
    CHECK(readable(low), "the stack is short");
    for (long below = 4096; below <= (long)wanted; below += 4096)
        CHECK(!readable(low - below), "no guard %ld bytes below the stack", below);
    return NULL;
}

static void every_stack_keeps_its_guard(void) {
    for (int round = 0; round < 40; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) {
            pthread_attr_t attributes;
            long guard = 4096L * (rand() % 4), total = 64L << 10 << rand() % 3 * 4;
            OK(pthread_attr_init(&attributes));
            OK(pthread_attr_setguardsize(&attributes, guard));
            OK(pthread_attr_setstacksize(&attributes, total - guard));
            threads[i] = start_with(&attributes, check_own_guard, guard);
        }
        join_all(threads, THREADS);
    }
}

static void expect_filter(int filtered) {
    for (int i = 0; i < 20; i++, usleep(100))
        CHECK((syscall(SYS_getppid) == -1 && errno == EACCES) == filtered, "the filter is %s",
              filtered ? "missing" : "on a thread that did not ask for it");
}

static void *be_filtered(void *unused) {
    expect_filter(1);
    return unused;
}

static void *filter_if_odd(void *index) {
    int odd = (long)index % 2;
    if (odd) install_filter(GETPPID, DENIED, 0);
    expect_filter(odd);
    if (odd) join(start(be_filtered, 0));
    return NULL;
}

static void filter_stays_with_its_thread(void) {
    for (int round = 0; round < 3; round++) in_threads(filter_if_odd);
    expect_filter(0);
}

static void synced_filter_reaches_every_thread(void) {
    in_threads(use_common_calls);
    install_filter(GETPPID, DENIED, SECCOMP_FILTER_FLAG_TSYNC);
    in_threads(be_filtered);
    expect_filter(1);
}

static atomic_int arrivals;

static void *sleep_spin_and_read(void *fd) {
    char byte;
    nap(2);
    for (arrivals++; arrivals < THREADS;) continue;
    if (gettid() % 4 == 0) GIVES(read((int)(long)fd, &byte, 1), 1);
    return NULL;
}

/* As a browser's sandbox does. */
static void survives_a_filter_that_traps_its_calls(void) {
    const unsigned forbidden[] = {SYS_timerfd_settime, SYS_membarrier, SYS_getrusage, SYS_prctl};
    pthread_t threads[THREADS];
    int ends[2];
    MUST(pipe(ends));
    in_threads(use_common_calls);
    for (int i = 0; i < COUNT(forbidden); i++)
        install_filter((struct rule){forbidden[i], ANY_ARGUMENTS, 0}, SECCOMP_RET_TRAP,
                       SECCOMP_FILTER_FLAG_TSYNC);
    for (int i = 0; i < THREADS; i++) threads[i] = start(sleep_spin_and_read, ends[0]);
    AWAIT(arrivals == THREADS, "only %d threads arrived", arrivals);
    MUST(write(ends[1], (char[THREADS]){0}, THREADS));
    join_all(threads, THREADS);
}

static void *raise_sigsys(void *unused) {
    syscall(SYS_getppid);
    return unused;
}

static void be_trapped(long unused) {
    wake_weft();
    install_filter(GETPPID, SECCOMP_RET_TRAP, 0);
    join(start(raise_sigsys, unused));
}

static void trapping_filter_ends_the_process(void) {
    wake_weft();
    GIVES(reap(fork_to(be_trapped, 0)), 128 + SIGSYS);
}

static void early_filter_keeps_native_threads(void) {
    install_filter(GETPPID, DENIED, 0);
    in_threads(be_filtered);
    CHECK(!saw_a_g, "threads ran as Gs");
}

static void privileged(void) {
    CHECK(getauxval(AT_SECURE), "the program is not privileged");
    wake_weft();
    CHECK(saw_a_g, "no thread ran as a G");
}

/* However a path in /proc is spelt, the calls that take it agree on whether it exists. */
static void *open_random_paths(void *unused) {
    static const char *const words[] = {"/",  "/",     "/self", "/thread-self", "/task",    "/comm",
                                        "/.", "/stat", "/0",    "9999999999",   "/4194304", "x"};
    for (int round = 0; round < 2000; round++) {
        char path[400] = "/proc", link[64];
        for (int n = rand() % (round % 16 ? 5 : 30); n--;) {
            if (rand() % 8)
                snprintf(strchr(path, '\0'), 16, "%s", words[rand() % COUNT(words)]);
            else
                snprintf(strchr(path, '\0'), 16, "/%d", rand() % 2 ? gettid() : getpid());
        }
        int fd = open(path, O_RDONLY), error = errno;
        CHECK(fd >= 0 || error == ENOENT || error == ENOTDIR, "%s: %m", path);
        CHECK(fd >= 0 ? !access(path, F_OK) : access(path, F_OK) && errno == error,
              "open and access differ on %s", path);
        CHECK(readlink(path, link, rand() % sizeof link) < (long)sizeof link, "%s", path);
        if (fd >= 0) CHECK(read(fd, link, sizeof link) > 0 || errno == EISDIR, "%s: %m", path);
        close(fd);
    }
    return unused;
}

static void proc_paths_are_consistent(void) {
    join(start(open_random_paths, 0));
}

#define PROPERTY(name)                                                                             \
    { #name, name }
static const struct {
    const char *name;
    void (*check)(void);
} properties[] = {
    PROPERTY(no_trap_in_steady_state),
    PROPERTY(no_writable_code),
    PROPERTY(exec_leaks_no_descriptor),
    PROPERTY(every_stack_keeps_its_guard),
    PROPERTY(filter_stays_with_its_thread),
    PROPERTY(synced_filter_reaches_every_thread),
    PROPERTY(survives_a_filter_that_traps_its_calls),
    PROPERTY(trapping_filter_ends_the_process),
    PROPERTY(early_filter_keeps_native_threads),
    PROPERTY(privileged),
    PROPERTY(proc_paths_are_consistent),
};

int main(int argc, char **argv) {
    const char *seed = getenv("TEST_SEED");
    srand(seed ? (unsigned)atoi(seed) : 1);
    for (int i = 0; argc == 2 && i < COUNT(properties); i++) {
        if (strcmp(argv[1], properties[i].name) != 0) continue;
        properties[i].check();
        return properties[i].check == privileged ? puts("ok") < 0 : pass();
    }
    FAIL("usage: properties NAME");
}
