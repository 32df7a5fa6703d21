/* A program with a race: it lets go of its lock between reading a balance and writing it back.
 * Natively each thread is done before the next has started, so the bug stays hidden. */
#include "tests/cases/case.h"

enum { THREADS = 8, DEPOSITS = 5 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long balance;

static void *deposit(void *unused) {
    for (int i = 0; i < DEPOSITS; i++) {
        pthread_mutex_lock(&lock);
        long seen = balance;
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&lock);
        balance = seen + 1;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    start_all(threads, THREADS, deposit);
    join_all(threads, THREADS);
    CHECK(balance == (long)THREADS * DEPOSITS, "lost an update");
    return pass();
}
