/* A ring for a single issuer, and a registered ring descriptor, belong to the thread that made
 * them, however often that thread has blocked since. The task that the kernel adds for a polled
 * ring, before the first thread, does not keep threads from being Gs. */
#include "case.h"

#include <linux/io_uring.h>

enum { THREADS = 8 };

static int make_ring(unsigned flags) {
    int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){.flags = flags});
    if (ring < 0) skip("this kernel offers no such ring");
    return ring;
}

static long enter(int ring, unsigned flags) {
    return syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_GETEVENTS | flags, NULL, 0);
}

static void *trespass(void *ring) {
    FAILS(enter((int)(long)ring, 0), EEXIST);
    return NULL;
}

static void issue_alone(void) {
    int ring = make_ring(IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    join(start(trespass, ring));
    MUST(enter(ring, 0));
}

static void use_registered_descriptor(void) {
    struct io_uring_rsrc_update slot = {.offset = -1U, .data = make_ring(0)};
    if (syscall(SYS_io_uring_register, slot.data, IORING_REGISTER_RING_FDS, &slot, 1) != 1)
        skip("this kernel cannot register a ring");
    nap(1);
    MUST(enter((int)slot.offset, IORING_ENTER_REGISTERED_RING));
}

static void *use_a_ring(void *index) {
    if ((long)index % 2)
        issue_alone();
    else
        use_registered_descriptor();
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    make_ring(IORING_SETUP_SQPOLL);
    start_all(threads, THREADS, use_a_ring);
    join_all(threads, THREADS);
    issue_alone();
    return pass();
}
