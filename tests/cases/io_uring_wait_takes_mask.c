/* io_uring_enter takes a temporary signal mask, as ppoll does: directly or in its extended
 * argument, for a signal to the thread or to the process, and for one that is pending already. */
#include "sockets.h"
#include <linux/io_uring.h>

enum { EXTENDED = 1, ALREADY_PENDING = 2, TO_PROCESS = 4, WAYS = 8 };
static atomic_int handled;

static void count_signal(int signal) {
    handled++;
}

static void send_signal(long way, pthread_t thread) {
    OK(way & TO_PROCESS ? kill(getpid(), SIGUSR1) : pthread_kill(thread, SIGUSR1));
}

static long wait_in_ring(long way) {
    int ring = (int)syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    if (ring < 0) skip("no io_uring");
    sigset_t none = set_of(0);
    struct io_uring_getevents_arg extended = {.sigmask = (uintptr_t)&none, .sigmask_sz = 8};
    if (way & ALREADY_PENDING) send_signal(way, pthread_self());
    if (way & EXTENDED)
        FAILS(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                      &extended, sizeof extended),
              EINTR);
    else
        FAILS(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, &none, 8), EINTR);
    CHECK(blocked() & BIT(SIGUSR1), "the temporary mask has stayed");
    return close(ring);
}

int main(void) {
    handle(SIGUSR1, count_signal, SA_RESTART);
    mask(SIG_BLOCK, SIGUSR1);
    for (long way = 0; way < WAYS; way++) {
        struct call waiter;
        begin_call(&waiter, wait_in_ring, way);
        if (!(way & ALREADY_PENDING)) await_blocked(&waiter), send_signal(way, waiter.thread);
        OK(RESULT(&waiter));
        GIVES(handled, way + 1);
    }
    return pass();
}
