/* An unprivileged program can lock its memory within the usual 8 MiB, with any flags, before or
 * after its first thread and in a fork child, and can then fill the rest with threads and
 * mappings. A privileged one gets no more resident memory than its own. */
#include "maps.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum { LIMIT_KIB = 8192, STACK_KIB = 64, SLACK_KIB = 256, THREADS = 20, PAGE = 4096 };
enum { AFTER_THREADS = 8, IN_CHILD = 16, FLAGS = MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT };
static long own_kib, weft_kib; /* mapped by the program, and by the loader for weft */
static sem_t started;
static char *latest_stack;

static void *stay(void *unused) {
    latest_stack = __builtin_frame_address(0);
    MUST(sem_post(&started));
    pause();
    return NULL;
}

static void add_thread(void) {
    start_with_stack(STACK_KIB << 10, stay, 0);
    MUST(sem_wait(&started));
    own_kib += STACK_KIB + PAGE / 1024;
}

static char *map_kib(long size) {
    return mmap(NULL, size << 10, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void expect_locked(const void *address, int flags, int by) {
    struct mapping mapping = mapping_of(address);
    CHECK(mapping.is_locked == !!(flags & by), "flags %d: %p-%p is %s", flags, mapping.start,
          mapping.end, mapping.is_locked ? "locked" : "not locked");
    if (mapping.is_locked && !(flags & MCL_ONFAULT))
        CHECK(mapping.resident_kib << 10 == mapping.end - mapping.start, "it is not resident");
}

/* The libraries that weft brings in, with the zeroed data that follows them, are not its own. */
static void measure_mappings(void) {
    char line[4096];
    int was_library = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (unsigned long start, end; fgets(line, sizeof line, maps);) {
        int is_weft = strstr(line, "/libweft") != NULL;
        int counts = !is_weft && !strstr(line, "/libZy") && !(was_library && !strchr(line, '/'));
        if (sscanf(line, "%lx-%lx", &start, &end) == 2)
            *(counts ? &own_kib : &weft_kib) += (long)(end - start) >> 10;
        was_library = is_weft;
    }
    fclose(maps);
}

static void lock_and_fill(long flags) {
    char *too_much = map_kib(LIMIT_KIB);
    if (flags & MCL_CURRENT) FAILS(mlockall(flags), ENOMEM);
    CHECK(!memory_kib("\nVmLck:"), "a call that failed has locked memory");
    MUST(munmap(too_much, LIMIT_KIB << 10));
    long room = LIMIT_KIB - own_kib - SLACK_KIB;
    char *filler = map_kib(room);
    MUST(mlockall(flags));
    expect_locked(filler, (int)flags, MCL_CURRENT);
    expect_locked(&room, (int)flags, MCL_CURRENT);
    if (latest_stack) expect_locked(latest_stack, (int)flags, MCL_CURRENT);
    MUST(munmap(filler, room << 10));

    for (int i = 0; i < 2 * THREADS; i++) add_thread();
    expect_locked(latest_stack, (int)flags, MCL_FUTURE);
    CHECK((filler = map_kib(LIMIT_KIB - own_kib - SLACK_KIB)) != MAP_FAILED, "mmap: %m");
    expect_locked(filler, (int)flags, MCL_FUTURE);
    MUST(munlockall());
    add_thread();
    CHECK(!memory_kib("\nVmLck:"), "munlockall has left memory locked");
}

static void unprivileged(long how) {
    MUST(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT_KIB << 10, LIMIT_KIB << 10}));
    if (!getuid() && setuid(65534)) skip("there is no ordinary user to become");
    for (int i = 0; how & AFTER_THREADS && i < THREADS; i++) add_thread();
    if (how & IN_CHILD) _exit(reap(fork_to(lock_and_fill, how & FLAGS)));
    lock_and_fill(how & FLAGS);
}

static void privileged(long unused) {
    for (int i = 0; i < THREADS; i++) add_thread();
    MUST(mlockall(MCL_CURRENT | MCL_FUTURE));
    for (int i = 0; i < 10 * THREADS; i++) add_thread();
    expect_locked(latest_stack, MCL_FUTURE, MCL_FUTURE);
    long extra = memory_kib("\nVmRSS:") - own_kib - weft_kib;
    CHECK(extra < 2000, "%ld KiB are resident beyond the program's own", extra);
    MUST(mlockall(MCL_CURRENT));
    expect_locked(map_kib(STACK_KIB), MCL_CURRENT, MCL_FUTURE);
}

int main(void) {
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_MEMLOCK, &limit));
    if (limit.rlim_max < LIMIT_KIB << 10) skip("RLIMIT_MEMLOCK is below 8 MiB");
    measure_mappings();
    for (int flags = 1; flags <= FLAGS; flags++) {
        int whens[] = {0, AFTER_THREADS, AFTER_THREADS | IN_CHILD};
        for (int i = 0; i < COUNT(whens) && flags != MCL_ONFAULT; i++) {
            int status = reap(fork_to(unprivileged, flags | whens[i]));
            if (status == 77) return status;
            CHECK(!status, "with flags %d, at time %d", flags, i);
        }
    }
    char *large = map_kib(4L * LIMIT_KIB);
    int exempt = limit.rlim_cur > 1L << 30 || !mlock2(large, 4L * LIMIT_KIB << 10, MLOCK_ONFAULT);
    MUST(munmap(large, 4L * LIMIT_KIB << 10));
    if (exempt) OK(reap(fork_to(privileged, 0)));
    wake_weft();
    FAILS(mlockall(0), EINVAL);
    FAILS(mlockall(MCL_CURRENT | 8), EINVAL);
    return pass();
}
