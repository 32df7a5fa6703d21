/* A thread that has written to a descriptor and then waits for the reader by yielding, or by
 * passing the turn to and fro with a third thread, sees the reader run. */
#include "case.h"

enum { ROUNDS = 20 };

static int ends[2];
static atomic_int bytes_read, done;
static sem_t ping, pong;

static void *read_all(void *unused) {
    for (char byte; read(ends[0], &byte, 1) == 1;) bytes_read++;
    return unused;
}

static void *answer(void *unused) {
    while (!sem_wait(&ping) && !done) MUST(sem_post(&pong));
    return unused;
}

static void yield(void) {
    MUST(sched_yield());
}

static void pass_the_turn(void) {
    MUST(sem_post(&ping));
    MUST(sem_wait(&pong));
}

static void sleep_no_time(void) {
    MUST(poll(NULL, 0, 0));
    MUST(usleep(1));
}

static void await_reader(void (*wait)(void)) {
    for (int round = 0; round < ROUNDS; round++) {
        nap(1);
        int before = bytes_read;
        for (double until = now() + 0.001; now() < until;) wait();
        MUST(write(ends[1], "x", 1));
        for (double limit = now() + 5; bytes_read == before; wait())
            CHECK(now() < limit, "the reader did not run");
    }
}

int main(void) {
    MUST(pipe(ends));
    MUST(sem_init(&ping, 0, 0));
    MUST(sem_init(&pong, 0, 0));
    pthread_t reader = start(read_all, 0), partner = start(answer, 0);
    await_reader(yield);
    await_reader(pass_the_turn);
    await_reader(sleep_no_time);
    done = 1;
    MUST(sem_post(&ping));
    MUST(close(ends[1]));
    join(reader);
    join(partner);
    return pass();
}
