/* A blocked write goes on to its end unless a handler runs in its own thread. A cancellation that
 * is disabled does not cut it short, nor does a signal that the thread blocks or that another
 * takes. */
#include "sockets.h"
#include <pty.h>

enum { CANCELLATION, BLOCKED_SIGNAL, WAYS, SIZE = 1 << 18 };
static int terminal, far_end;
static atomic_int handled;

static void count_signal(int signal) {
    handled++;
}

static long write_all(long unused) {
    OK(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL));
    mask(SIG_BLOCK, SIGTRAP);
    return write(far_end, plenty, SIZE);
}

/* No M blocks this signal, so the kernel may give it to the writer's. */
static void send_traps(long parent) {
    for (int i = 0; i < 20; i++, nap(1)) MUST(kill((pid_t)parent, SIGTRAP));
}

static void *drain(void *unused) {
    char buffer[4096];
    while (read(terminal, buffer, sizeof buffer) > 0) continue;
    return unused;
}

static void disturb_writer(long way) {
    struct call writer;
    if (openpty(&terminal, &far_end, NULL, NULL, NULL)) skip("no pty");
    memset(plenty, 'x', SIZE);
    handle(SIGTRAP, count_signal, SA_RESTART);
    block_in(&writer, write_all, 0);
    if (way == CANCELLATION) OK(pthread_cancel(writer.thread));
    if (way == BLOCKED_SIGNAL) OK(reap(fork_to(send_traps, getpid())));
    nap(10);
    start(drain, 0);
    GIVES(RESULT(&writer), SIZE);
}

int main(void) {
    for (long way = 0; way < WAYS; way++) in_child(disturb_writer, way);
    wake_weft();
    return pass();
}
