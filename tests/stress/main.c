/* The stress test's driver: options, epochs, the report, and the watchdog. The watchdog is the
 * parent process, since a thread would hang along with the scheduler that it watches. */
#include "stress.h"
#include <dirent.h>
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static const char usage[] =
    "usage: stress [-s SEED] [-t SECONDS] [-w WORKERS] [-r SECONDS] [-d SECONDS] [ACTION...]\n"
    "  -s  the seed (default: from the clock)\n"
    "  -t  how long to run (10)\n"
    "  -w  how many threads take actions (16)\n"
    "  -r  the time between report lines (1)\n"
    "  -d  how long an epoch may take before it counts as a hang (30)\n"
    "actions (default: all):";

enum {
    EPOCH_MS = 1000,
    /* Growth past the first epoch that counts as a leak. Caches fill for a while. */
    SPARE_DESCRIPTORS = 8,
    SPARE_MEMORY_KB = 128 << 10,
};

static struct action {
    const char *name;
    void (*run)(struct worker *);
    unsigned weight;
} actions[] = {
    {"mutex", use_mutex, 3000},
    {"rwlock", use_rwlock, 1500},
    {"spin", use_spin_lock, 300},
    {"semaphore", use_semaphore, 1000},
    {"condition", use_condition, 1500},
    {"timeout", time_out, 100},
    {"join", create_and_join, 200},
    {"detach", create_detached, 200},
    {"cancel", cancel_thread, 100},
    {"signal", send_signal, 300},
    {"io", stream_bytes, 100},
    {"fork", fork_child, 2},
    {"spawn", spawn_child, 1},
    {"dlopen", load_library, 10},
    {"relay", relay, 200},
};
static unsigned total_weight;

static struct {
    atomic_long epochs;
    struct worker workers[MAX_WORKERS];
} * shared;
struct worker *workers;
int worker_count = 16;
static long seed, duration_s = 10, report_s = 1, deadline_s = 30;
static pthread_barrier_t all_workers;
static atomic_int epoch_over;

void dawdle(struct worker *w) {
    unsigned dice = pick(w, 1000);
    if (dice < 100)
        sched_yield();
    else if (dice < 103)
        usleep(pick(w, 100));
    else if (dice < 106)
        spin(0.05);
}

static void *work(void *index) {
    struct worker *w = &workers[(long)index];
    pid_t tid = gettid();
    /* Workers signal each other, so all exist before the first action and until the last. */
    w->thread = pthread_self();
    pthread_barrier_wait(&all_workers);
    do {
        const struct action *action = actions;
        for (unsigned dice = pick(w, total_weight); dice >= action->weight; action++)
            dice -= action->weight;
        w->doing = action->name;
        action->run(w);
        w->actions++;
    } while (!epoch_over);
    w->doing = NULL;
    pthread_barrier_wait(&all_workers);
    lifetimes_audit();
    CHECK(gettid() == tid && blocked() == 0, "a worker's id or signal mask changed");
    return NULL;
}

static long open_descriptors(void) {
    DIR *dir = opendir("/proc/self/fd");
    long count = -1; /* dir's own */
    CHECK(dir, "/proc/self/fd: %m");
    for (struct dirent *entry; (entry = readdir(dir));) count += entry->d_name[0] != '.';
    closedir(dir);
    return count;
}

static void report(double elapsed, long memory_kb, long descriptors) {
    long (*counter)(const char *) = dlsym(RTLD_DEFAULT, "weft_counter");
    long total = 0;
    for (int i = 0; i < worker_count; i++) total += workers[i].actions;
    dprintf(1, "%6.0f s %11ld actions %7ld KiB %3ld descriptors %3ld kernel threads", elapsed,
            total, memory_kb, descriptors, kernel_threads());
    if (counter) dprintf(1, " %12ld switches %8ld traps", counter("switches"), counter("traps"));
    dprintf(1, "\n");
}

static void run_epochs(long unused) {
    static pthread_t threads[MAX_WORKERS];
    long first_memory_kb = 0, first_descriptors = 0;
    double began = now(), elapsed = 0, reported = 0;
    MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
    locks_init();
    lifetimes_init();
    OK(pthread_barrier_init(&all_workers, NULL, worker_count));
    for (int i = 0; i < worker_count; i++) workers[i].random = (uint64_t)seed * MAX_WORKERS + i;

    for (; elapsed < duration_s; shared->epochs++) {
        epoch_over = 0;
        start_all(threads, worker_count, work);
        nap(EPOCH_MS);
        epoch_over = 1;
        join_all(threads, worker_count);
        locks_audit();

        long memory_kb = status_field("/proc/self/status", "\nVmRSS:");
        long descriptors = open_descriptors();
        if (shared->epochs == 0) {
            first_memory_kb = memory_kb;
            first_descriptors = descriptors;
        }
        elapsed = now() - began;
        if (elapsed - reported >= report_s || elapsed >= duration_s) {
            report(elapsed, memory_kb, descriptors);
            reported = elapsed;
        }
        CHECK(descriptors <= first_descriptors + SPARE_DESCRIPTORS,
              "descriptors grew from %ld to %ld", first_descriptors, descriptors);
        CHECK(memory_kb <= 2 * first_memory_kb + SPARE_MEMORY_KB, "memory grew from %ld to %ld KiB",
              first_memory_kb, memory_kb);
    }
    expect_few_kernel_threads();
    pass();
}

static int watch(pid_t pid) {
    int status;
    long epochs = 0;
    for (double last_progress = now(); waitpid(pid, &status, WNOHANG) != pid; nap(50)) {
        if (shared->epochs != epochs) {
            epochs = shared->epochs;
            last_progress = now();
        }
        if (now() - last_progress < deadline_s) continue;
        for (int i = 0; i < worker_count; i++)
            if (workers[i].doing) warnx("worker %d is in '%s'", i, workers[i].doing);
        kill(pid, SIGKILL);
        errx(1, "seed %ld: epoch %ld has not ended after %ld s", seed, epochs, deadline_s);
    }
    if (WIFSIGNALED(status)) errx(1, "seed %ld: %s", seed, strsignal(WTERMSIG(status)));
    if (status != 0) errx(1, "seed %ld failed", seed);
    return 0;
}

__attribute__((noreturn)) static void exit_with_usage(FILE *out, int status) {
    fputs(usage, out);
    for (int i = 0; i < COUNT(actions); i++) fprintf(out, " %s", actions[i].name);
    fputs("\n", out);
    exit(status);
}

static long number(int option, long min, long max) {
    char *end;
    errno = 0;
    long value = strtol(optarg, &end, 10);
    if (errno || end == optarg || *end || value < min || value > max)
        errx(2, "-%c takes a number from %ld to %ld, not '%s'", option, min, max, optarg);
    return value;
}

static void choose_actions(char **names) {
    int chosen[COUNT(actions)] = {0};
    for (char **name = names; *name; name++) {
        int i = 0;
        while (i < COUNT(actions) && strcmp(actions[i].name, *name) != 0) i++;
        if (i == COUNT(actions)) errx(2, "no action is called '%s'; -h lists them", *name);
        chosen[i] = 1;
    }
    for (int i = 0; i < COUNT(actions); i++) {
        if (*names && !chosen[i]) actions[i].weight = 0;
        total_weight += actions[i].weight;
    }
}

int main(int argc, char **argv) {
    seed = time(NULL);
    for (int option; (option = getopt(argc, argv, "s:t:w:r:d:h")) != -1;) {
        switch (option) {
        case 's': seed = number(option, 0, LONG_MAX); break;
        case 't': duration_s = number(option, 1, INT_MAX); break;
        case 'w': worker_count = number(option, 1, MAX_WORKERS); break;
        case 'r': report_s = number(option, 1, INT_MAX); break;
        case 'd': deadline_s = number(option, 2, INT_MAX); break;
        case 'h': exit_with_usage(stdout, 0);
        default: exit_with_usage(stderr, 2);
        }
    }
    choose_actions(argv + optind);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) err(1, "mmap");
    workers = shared->workers;
    dprintf(1, "seed %ld\n", seed);
    return watch(fork_to(run_epochs, 0));
}
