/* The order of waiters, wait groups, locks, signals, fork, and the errors for misuse. */
#include "expect.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 1000 };

static weft_waitgroup group;
static weft_chan_of(long) numbers;
static weft_mutex mutex;
static weft_rwlock rwlock;
static weft_cond cond;
static weft_once once;
static weft_semaphore semaphore;
static atomic_long inside, handled;
static long total;

static void misuse_gives_errors(void) {
    EXPECT(weft_go(NULL, NULL) == EINVAL && weft_waitgroup_done(&group) == EINVAL);
    EXPECT(weft_mutex_unlock(&mutex) == EPERM && weft_cond_wait(&cond, &mutex) == EPERM);
    EXPECT(weft_rwlock_unlock(&rwlock) == EPERM && weft_rwlock_runlock(&rwlock) == EPERM);
    EXPECT(!weft_chan_make(SIZE_MAX / 2, 3) && errno == EINVAL);
    EXPECT(weft_chan_send(weft_untyped(numbers), NULL) == EINVAL);
    EXPECT(weft_select(NULL, 1, WEFT_DEFAULT) == -EINVAL);
    EXPECT(weft_set_procs(0) == EINVAL && weft_counter("no such") == -1);
    EXPECT(weft_semaphore_init(&semaphore, -1) == EINVAL);
}

static void procs_can_change(void) {
    int procs = weft_procs(), error = weft_set_procs(3);
    EXPECT(error ? error == ENOTSUP && !weft_counter("switches") : weft_procs() == 3);
    EXPECT(weft_set_procs(procs) == error && weft_procs() == procs);
}

static void count_signal(int signal) {
    (void)signal;
    handled++;
}

static void *send_number(void *argument) {
    long number = (long)argument;
    weft_case send = weft_send_case(numbers, &number);
    inside++;
    EXPECT((number % 2 ? weft_select(&send, 1, WEFT_FOREVER) : weft_send(numbers, number)) == 0);
    return NULL;
}

/* With one P, a G that has announced itself and then let others run has queued. */
static void waiters_are_served_in_order_despite_signals(void) {
    int procs = weft_procs();
    bool native = weft_set_procs(1);
    EXPECT(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) {
        EXPECT(pthread_create(&threads[i], NULL, send_number, (void *)i) == 0);
        AWAIT(inside > i);
        weft_sleep((native ? 50 : 10) * WEFT_MILLISECOND);
    }
    EXPECT(pthread_kill(threads[0], SIGUSR1) == 0);
    EXPECT(pthread_kill(threads[THREADS - 1], SIGUSR1) == 0);
    AWAIT(handled == 2);

    pid_t child = fork();
    if (child == 0) { /* it has none of those senders, and can start threads of its own */
        long number;
        EXPECT(weft_try_recv(numbers, &number) == EAGAIN);
        EXPECT(pthread_create(&threads[0], NULL, send_number, (void *)42) == 0);
        _exit(weft_recv(numbers, &number) || number != 42);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);

    for (long i = 0, number; i < THREADS; i++) {
        EXPECT(weft_recv(numbers, &number) == 0 && number == i);
        EXPECT(pthread_join(threads[i], NULL) == 0);
    }
    inside = 0;
    weft_set_procs(procs);
}

static void run_team(void (*run)(void *)) {
    total = 0;
    for (long i = 0; i < THREADS; i++) spawn(&group, run, (void *)i);
    weft_waitgroup_wait(&group);
}

static void add_slowly(void *unused) {
    (void)unused;
    long seen = total;
    weft_yield();
    total = seen + 1;
}

static void take_turns(void *id) {
    for (int i = 0; i < ROUNDS / 10; i++) {
        weft_mutex_lock(&mutex);
        while (total % THREADS != (long)id) EXPECT(weft_cond_wait(&cond, &mutex) == 0);
        add_slowly(NULL);
        weft_cond_broadcast(&cond);
        EXPECT(weft_mutex_unlock(&mutex) == 0);
    }
}

static void read_and_write(void *id) {
    for (long i = 0; i < ROUNDS; i++) {
        bool writes = (i + (long)id) % 4 == 0;
        (writes ? weft_rwlock_lock : weft_rwlock_rlock)(&rwlock);
        long seen = total;
        writes ? add_slowly(NULL) : weft_yield();
        EXPECT(total == seen + writes);
        EXPECT((writes ? weft_rwlock_unlock : weft_rwlock_runlock)(&rwlock) == 0);
    }
}

static void initialise_and_exit(void *unused) {
    (void)unused;
    weft_once_do(&once, add_slowly, NULL);
    EXPECT(total == 1);
    pthread_exit(NULL); /* which still leaves the wait group */
}

static void share_weight(void *id) {
    long weight = (long)id + 1;
    for (int i = 0; i < ROUNDS / 4; i++) {
        weft_context *context = weft_context_with_timeout(weft_context_todo(), i * 1000L);
        int error = weft_semaphore_acquire(&semaphore, context, weight);
        weft_context_free(context);
        EXPECT(!error || error == ETIMEDOUT);
        if (error) continue;
        EXPECT(atomic_fetch_add(&inside, weight) + weight <= THREADS);
        weft_yield();
        inside -= weight;
        EXPECT(weft_semaphore_release(&semaphore, weight) == 0);
    }
}

static void write_once(void *unused) {
    (void)unused;
    weft_rwlock_lock(&rwlock);
    weft_rwlock_unlock(&rwlock);
}

static void a_waiting_writer_holds_off_readers(void) {
    weft_rwlock_rlock(&rwlock);
    EXPECT(!weft_rwlock_try_lock(&rwlock) && weft_rwlock_unlock(&rwlock) == EPERM);
    spawn(&group, write_once, NULL);
    AWAIT(!weft_rwlock_try_rlock(&rwlock) || weft_rwlock_runlock(&rwlock));
    EXPECT(weft_rwlock_runlock(&rwlock) == 0);
    weft_waitgroup_wait(&group);
}

static void ask_for_all(void *context) {
    EXPECT(weft_semaphore_acquire(&semaphore, context, THREADS) == ECANCELED);
}

static void a_large_request_holds_off_small_ones(void) {
    weft_context *context = weft_context_with_cancel(weft_context_background());
    EXPECT(weft_semaphore_try_acquire(&semaphore, 1) == 0);
    spawn(&group, ask_for_all, context);
    AWAIT(weft_semaphore_try_acquire(&semaphore, 0) == EAGAIN);
    weft_context_cancel(context);
    EXPECT(weft_semaphore_acquire(&semaphore, weft_context_background(), THREADS - 1) == 0);
    weft_waitgroup_wait(&group);
    weft_context_free(context);
    EXPECT(weft_semaphore_release(&semaphore, THREADS + 1) == EPERM);
    EXPECT(weft_semaphore_release(&semaphore, THREADS) == 0);
}

static void lock_and_signal(void *unused) {
    (void)unused;
    weft_mutex_lock(&mutex);
    total = 1;
    weft_cond_signal(&cond);
    weft_mutex_unlock(&mutex);
}

/* The holder takes the lock back at once each time, so only a hand-over lets the waiter in. */
static void a_starving_waiter_gets_the_mutex(void) {
    total = 0;
    weft_mutex_lock(&mutex);
    EXPECT(!weft_mutex_try_lock(&mutex));
    spawn(&group, lock_and_signal, NULL);
    for (int i = 0; !total; i++) {
        EXPECT(i < ROUNDS);
        weft_sleep(WEFT_MILLISECOND);
        weft_mutex_unlock(&mutex);
        weft_mutex_lock(&mutex);
    }
    spawn(&group, lock_and_signal, NULL);
    EXPECT(weft_cond_wait(&cond, &mutex) == 0 && weft_mutex_unlock(&mutex) == 0);
    weft_waitgroup_wait(&group);
}

int main(void) {
    EXPECT((numbers = weft_make(long, 0)));
    misuse_gives_errors();
    procs_can_change();
    waiters_are_served_in_order_despite_signals();
    run_team(take_turns);
    EXPECT(total == THREADS * ROUNDS / 10);
    run_team(read_and_write);
    EXPECT(total == THREADS * ROUNDS / 4);
    run_team(initialise_and_exit);
    EXPECT(weft_semaphore_init(&semaphore, THREADS) == 0);
    run_team(share_weight);
    a_large_request_holds_off_small_ones();
    a_waiting_writer_holds_off_readers();
    a_starving_waiter_gets_the_mutex();
    return report_threads();
}
