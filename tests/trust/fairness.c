/* On one P, who gets to run and who is charged for it. Counts turns, so load does not disturb it.
 */
#include "tests/cases/case.h"

enum { SERVERS = 8, REQUESTS = 100, WAITERS = 100, YIELDERS = 10, ROUNDS = 50, HAND_OFFS = 200 };

static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t turns[2];
static atomic_long last_server, changes, arrived, served, laps;
static double used[2];

/* All its requests have come already, so it never has to wait for one. */
static void *serve(void *unused) {
    int ends[2];
    char requests[REQUESTS] = {0};
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    MUST(write(ends[1], requests, sizeof requests));
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < REQUESTS; i++) {
        MUST(read(ends[0], requests, 1));
        changes += atomic_exchange(&last_server, ends[0]) != ends[0];
        MUST(write(ends[0], requests, 1));
    }
    return unused;
}

static void connections_take_turns(void) {
    pthread_t servers[SERVERS];
    OK(pthread_barrier_init(&barrier, NULL, SERVERS));
    start_all(servers, SERVERS, serve);
    join_all(servers, SERVERS);
    CHECK(changes > SERVERS * REQUESTS / 4, "the connection changed only %ld times", (long)changes);
}

static void *pass_mutex(void *unused) {
    arrived++;
    OK(pthread_mutex_lock(&mutex));
    OK(pthread_mutex_unlock(&mutex));
    served++;
    spin(0.06);
    return unused;
}

static void *keep_queue_full(void *unused) {
    for (; served < WAITERS; sched_yield()) {
        laps += served > 0;
        spin(0.06);
    }
    return unused;
}

static void convoy_drains_beside_a_full_queue(void) {
    pthread_t waiters[WAITERS], yielders[YIELDERS];
    OK(pthread_mutex_lock(&mutex));
    start_all(waiters, WAITERS, pass_mutex);
    AWAIT(arrived == WAITERS, "the waiters did not start");
    start_all(yielders, YIELDERS, keep_queue_full);
    nap(10);
    OK(pthread_mutex_unlock(&mutex));
    join_all(waiters, WAITERS);
    join_all(yielders, YIELDERS);
    CHECK(laps / YIELDERS < WAITERS / 4, "it took %ld laps of the queue", laps / YIELDERS);
}

static void work(void) {
    for (int i = 0; i < 3000000; i++) __asm__ volatile("");
}

static void *hand_off_and_work(void *argument) {
    long side = (long)argument;
    for (int i = 1; i <= ROUNDS * HAND_OFFS; i++) {
        MUST(sem_wait(&turns[side]));
        if (side && i % HAND_OFFS == 0) work();
        MUST(sem_post(&turns[!side]));
    }
    used[side] = seconds(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

/* Nothing has read a thread's clock before, so brief runs go unclocked. */
static void rare_work_is_charged_to_its_thread(void) {
    MUST(sem_init(&turns[0], 0, 1));
    MUST(sem_init(&turns[1], 0, 0));
    pthread_t light = start(hand_off_and_work, 0), heavy = start(hand_off_and_work, 1);
    join(light);
    join(heavy);
    CHECK(used[1] > 4 * used[0], "%g s for the worker, and %g s for its partner", used[1], used[0]);
}

int main(void) {
    rare_work_is_charged_to_its_thread();
    connections_take_turns();
    convoy_drains_beside_a_full_queue();
    return pass();
}
