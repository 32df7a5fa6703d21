/* Threads that wait by spinning on a plain atomic, with no call in the loop, all
 * get their turn although they outnumber the cores, even with every signal blocked. */
#include "case.h"

enum { N = 8, LAPS = 2 };
static atomic_int turn;
static int block_signals;

static void *worker(void *arg) {
    if (block_signals) {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    }
    /* The thread created last goes first. */
    for (int mine = N - 1 - (long)arg; mine < N * LAPS; mine += N) {
        while (turn != mine) {
        }
        turn = mine + 1;
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    for (block_signals = 0; block_signals < 2; block_signals++) {
        turn = 0;
        start_all(t, N, worker);
        AWAIT(turn == N * LAPS, "stuck at turn %d, signals blocked: %d", turn, block_signals);
        join_all(t, N);
    }
    return pass();
}
