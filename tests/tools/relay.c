/* usage: relay ROUNDS [COMMAND]
 * Two threads take turns, one of them with an awkward name. Then COMMAND runs in a shell. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef STEPS_PER_TURN
#define STEPS_PER_TURN 0 /* a profiler needs some, or it hardly ever samples take_turn itself */
#endif

static sem_t there, back;
static long rounds;

__attribute__((noinline)) static void take_turn(sem_t *own, sem_t *other) {
    sem_wait(own);
    for (int i = 0; i != STEPS_PER_TURN; i++) __asm__ volatile("");
    sem_post(other);
}

static void *echo_turns(void *unused) {
    pthread_setname_np(pthread_self(), "a\"\\\n\xff");
    for (long i = 0; i < rounds; i++) take_turn(&there, &back);
    return unused;
}

static void *be_nice(void *unused) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), 1);
    return unused;
}

int main(int argc, char **argv) {
    rounds = atol(argv[1]);
    sem_init(&there, 0, 0);
    sem_init(&back, 0, 1);
    pthread_t partner, nice;
    pthread_create(&partner, NULL, echo_turns, NULL);
    for (long i = 0; i < rounds; i++) take_turn(&back, &there);
    pthread_create(&nice, NULL, be_nice, NULL);
    pthread_join(partner, NULL);
    pthread_join(nice, NULL);
    if (argc > 2 && (chdir("/") || system(argv[2]))) return 1;
    close(STDERR_FILENO); /* as coreutils do */
    return 7;
}
