/* While threads wait for pages, others run, and one of those may be the one to supply the pages.
 * The faults come from plain loads, and from inside writes to a pipe and a socket. A thread that
 * was woken just before its waker's fault runs too, even while others keep every CPU busy. */
#include "case.h"

#include <linux/userfaultfd.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { PAGE = 4096, THREADS = 15, SPINNERS = 8 };

static char *region;
static int faults;
static atomic_int arrived, spinners_dismissed;
static sem_t about_to_fault;

static char through(int reader, int writer, const char *from) {
    char byte;
    MUST(write(writer, from, 1));
    MUST(read(reader, &byte, 1));
    return byte;
}

static void *touch(void *index) {
    long i = (long)index;
    int ends[2];
    MUST(i % 3 == 1 ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    for (double until = now() + 0.005; now() < until;) through(ends[0], ends[1], "warm");
    const char *page = region + i * PAGE;
    arrived++;
    MUST(sem_post(&about_to_fault));
    char byte = i % 3 == 2 ? *(const volatile char *)page : through(ends[0], ends[1], page);
    CHECK(byte == 'p', "thread %ld read %d", i, byte);
    return NULL;
}

/* It supplies nothing until `count` threads wait at once. */
static void supply(int first, int count) {
    static char page[PAGE] = "p";
    AWAIT(arrived == first + count, "only %d threads got to run", arrived);
    nap(20);
    for (long i = first; i < first + count; i++)
        MUST(ioctl(faults, UFFDIO_COPY,
                   &(struct uffdio_copy){
                       .dst = (uintptr_t)region + i * PAGE, .src = (uintptr_t)page, .len = PAGE}));
}

static void *spin_until_dismissed(void *unused) {
    for (double until = now() + 10; !spinners_dismissed;)
        CHECK(now() < until, "the thread that was woken before a fault did not run");
    return unused;
}

int main(void) {
    faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (faults < 0) skip("userfaultfd is not allowed");
    region = mmap(NULL, (size_t)THREADS * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    MUST(ioctl(faults, UFFDIO_REGISTER,
               &(struct uffdio_register){.range = {(uintptr_t)region, (size_t)THREADS * PAGE},
                                         .mode = UFFDIO_REGISTER_MODE_MISSING}));
    pthread_t threads[THREADS];
    MUST(sem_init(&about_to_fault, 0, 0));
    for (int i = 0; i < 3; i++) {
        threads[i] = start(touch, i);
        MUST(sem_wait(&about_to_fault));
        nap(30);
        supply(i, 1);
        join(threads[i]);
        nap(30);
    }
    pthread_t spinners[SPINNERS];
    start_all(spinners, SPINNERS, spin_until_dismissed);
    for (int i = 3; i < 6; i++) {
        threads[i] = start(touch, i);
        MUST(sem_wait(&about_to_fault));
        supply(i, 1);
        join(threads[i]);
    }
    spinners_dismissed = 1;
    join_all(spinners, SPINNERS);
    for (int i = 6; i < THREADS; i++) threads[i] = start(touch, i);
    supply(6, THREADS - 6);
    join_all(threads + 6, THREADS - 6);
    expect_few_kernel_threads();
    return pass();
}
