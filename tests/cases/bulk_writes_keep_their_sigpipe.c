/* sendfile, splice and sendmmsg can raise SIGPIPE and still return a count. The signal is the
 * caller's, which blocks it here, and never reaches another thread. */
#include "sockets.h"
#include <sys/mman.h>
#include <sys/sendfile.h>

enum { SENDFILE, SPLICE, SENDMMSG, WAYS, ROUNDS = 20, MESSAGES = 256, MESSAGE_SIZE = 1 << 14 };
static int pair[2], file;
static atomic_int strays;

static void count_stray(int signal) {
    strays++;
}

static long splice_much(void) {
    int through[2];
    MUST(pipe(through));
    MUST(fcntl(through[1], F_SETPIPE_SZ, 1 << 20));
    MUST(write(through[1], plenty, 1 << 20));
    long result = splice(through[0], NULL, pair[0], NULL, 1 << 20, 0);
    close_pair(through);
    return result;
}

static long send_many(void) {
    struct iovec piece = {plenty, MESSAGE_SIZE};
    struct mmsghdr messages[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        messages[i] = (struct mmsghdr){{.msg_iov = &piece, .msg_iovlen = 1}, 0};
    return sendmmsg(pair[0], messages, MESSAGES, 0);
}

static void *send_much(void *way) {
    mask(SIG_BLOCK, SIGPIPE);
    if ((long)way == SENDFILE) sendfile(pair[0], file, &(off_t){0}, sizeof plenty);
    if ((long)way == SPLICE) splice_much();
    if ((long)way == SENDMMSG) send_many();
    return NULL;
}

int main(void) {
    static char buffer[1 << 16];
    handle(SIGPIPE, count_stray, SA_RESTART);
    MUST(ftruncate(file = memfd_create("data", 0), sizeof plenty));
    for (int round = 0; round < WAYS * ROUNDS; round++) {
        unix_pair(pair);
        pthread_t sender = start(send_much, round % WAYS);
        for (int i = 0; i < 3 + round % 7; i++) MUST(read(pair[1], buffer, sizeof buffer));
        MUST(shutdown(pair[1], SHUT_RD));
        while (read(pair[1], buffer, sizeof buffer) > 0) continue;
        close(pair[1]);
        join(sender);
        close(pair[0]);
        mask(SIG_BLOCK, SIGPIPE);
        mask(SIG_UNBLOCK, SIGPIPE);
    }
    CHECK(!strays, "%d SIGPIPEs reached a thread that wrote nothing", strays);
    return pass();
}
