/* System calls and page faults that a user-level scheduler cannot answer and can only pass on. */
#include "bench/workloads.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 4096,
    BLOCK_WORDS = BLOCK_BYTES / sizeof(uint64_t),
    FILE_BLOCKS = 256,
    FILE_WORDS = FILE_BLOCKS * BLOCK_WORDS,
    WAIT_NS = 200 * NS_PER_US, /* a read from a solid-state disk */
};

/* As O_DIRECT wants it. */
struct block {
    uint64_t words[BLOCK_WORDS];
} __attribute__((aligned(BLOCK_BYTES)));

static int file; /* no writes once the threads run */

/* Makes a nameless file in which each word holds its own index. /tmp is often not on a disk. */
static void make_file(int flags) {
    const char *folder = getenv("TMPDIR");
    file = open(folder ? folder : "/var/tmp", O_TMPFILE | O_RDWR | flags, 0600);
    if (file < 0) workload_skip(errno, "cannot make a suitable file in $TMPDIR or /var/tmp");
    static struct block blocks[FILE_BLOCKS];
    for (size_t i = 0; i < FILE_WORDS; i++) blocks[i / BLOCK_WORDS].words[i % BLOCK_WORDS] = i;
    require(SYSTEM(write(file, blocks, sizeof blocks)) == sizeof blocks, "short file write");
}

static void read_cached(struct worker *self) {
    /* Rewinding is rare, so the warm-up alone would not get its site rewritten. */
    for (int i = 0; i < 8; i++) SYSTEM(lseek(file, 0, SEEK_SET));
    for (uint64_t next = 0; !stopping(); next = (next + 1) % FILE_WORDS) {
        if (next == 0) SYSTEM(lseek(file, 0, SEEK_SET));
        uint64_t word;
        require(SYSTEM(read(file, &word, sizeof word)) == sizeof word && word == next,
                "a read gave the wrong data");
        worker_count(self, 1);
    }
}

void run_syscall(void) {
    make_file(0);
    measure_team(read_cached);
}

static void read_uncached(struct worker *self) {
    struct block block;
    unsigned seed = self->index;
    while (!stopping()) {
        off_t index = rand_r(&seed) % FILE_BLOCKS;
        require(SYSTEM(pread(file, &block, sizeof block, index * BLOCK_BYTES)) == sizeof block &&
                    block.words[0] == (uint64_t)index * BLOCK_WORDS,
                "a read gave the wrong data");
        worker_count(self, 1);
    }
}

void run_disk(void) {
    make_file(O_DIRECT);
    measure_team(read_uncached);
}

static const struct block *mapped; /* no writes once the threads run */

static void fault_and_evict(struct worker *self) {
    off_t index = (off_t)(self->index % FILE_BLOCKS);
    while (!stopping()) {
        require(*(const volatile uint64_t *)mapped[index].words == (uint64_t)index * BLOCK_WORDS,
                "a page held the wrong data");
        SYSTEM(madvise((void *)&mapped[index], BLOCK_BYTES, MADV_DONTNEED));
        PTHREAD(posix_fadvise(file, index * BLOCK_BYTES, BLOCK_BYTES, POSIX_FADV_DONTNEED));
        worker_count(self, 1);
    }
}

void run_paging(void) {
    make_file(O_DIRECT);
    mapped = mmap(NULL, FILE_BLOCKS * sizeof *mapped, PROT_READ, MAP_SHARED, file, 0);
    require_errno(mapped != MAP_FAILED, ENOMEM, "mmap");
    SYSTEM(madvise((void *)mapped, FILE_BLOCKS * sizeof *mapped, MADV_RANDOM));
    measure_team(fault_and_evict);
}

static int *shared_words; /* one for each thread, always zero */

/* Another process could wake a futex in shared memory, so the wait has to be the kernel's. */
static void wait_in_kernel(struct worker *self) {
    const struct timespec timeout = {.tv_nsec = WAIT_NS};
    while (!stopping()) {
        int64_t due = now_ns() + WAIT_NS;
        long result = syscall(SYS_futex, &shared_words[self->index], FUTEX_WAIT, 0, &timeout);
        require(result < 0 && errno == ETIMEDOUT && now_ns() >= due, "a timed wait ended early");
        worker_count(self, 1);
    }
}

void run_kernel_wait(void) {
    shared_words = mmap(NULL, settings.threads * sizeof *shared_words, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require_errno(shared_words != MAP_FAILED, ENOMEM, "mmap");
    measure_team(wait_in_kernel);
}
