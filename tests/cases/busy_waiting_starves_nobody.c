/* However a thread keeps busy while it waits for another, and however that other was blocked, the
 * other gets to run. */
#include "case.h"

#include <sys/epoll.h>
#include <sys/mman.h>

enum { ROUNDS = 2 };

static int ends[2], events;
static atomic_int wakings, done;
static sem_t ping, pong, go, *shared_go;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

/* ---- Ways to keep busy ---- */

static void do_nothing(void) {}

static void yield(void) {
    MUST(sched_yield());
}

static void call_the_kernel(void) {
    MUST(poll(NULL, 0, 0));
}

static void sleep_no_time(void) {
    MUST(usleep(0));
}

static void time_out_at_once(void) {
    struct timespec past = after(CLOCK_REALTIME, 0);
    GIVES(pthread_mutex_timedlock(&held, &past), ETIMEDOUT);
}

static void *answer(void *unused) {
    while (!sem_wait(&ping) && !done) MUST(sem_post(&pong));
    return unused;
}

static void pass_the_turn(void) {
    MUST(sem_post(&ping));
    MUST(sem_wait(&pong));
}

static void make_a_thread(void) {
    wake_weft();
}

/* ---- Ways to be blocked, and what ends each ---- */

static void read_byte(void) {
    GIVES(read(ends[0], &(char){0}, 1), 1);
}

static void poll_then_read(void) {
    GIVES(epoll_wait(events, &(struct epoll_event){0}, 1, -1), 1);
    read_byte();
}

static void write_byte(void) {
    GIVES(write(ends[1], "x", 1), 1);
}

static void wait_then_sleep(void) {
    MUST(sem_wait(&go));
    MUST(usleep(200));
}

static void post(void) {
    MUST(sem_post(&go));
}

static void wait_in_kernel(void) {
    MUST(sem_wait(shared_go));
}

static void post_in_kernel(void) {
    MUST(sem_post(shared_go));
}

static void wait_for_signal(void) {
    sigset_t set = set_of(SIGUSR1);
    OK(sigwait(&set, &(int){0}));
}

static void send_signal(void) {
    MUST(kill(getpid(), SIGUSR1));
}

static void (*const pastimes[])(void) = {
    do_nothing,       yield,         call_the_kernel, sleep_no_time,
    time_out_at_once, pass_the_turn, make_a_thread};

static const struct {
    void (*block)(void), (*release)(void);
} waits[] = {{read_byte, write_byte},
             {poll_then_read, write_byte},
             {wait_then_sleep, post},
             {wait_in_kernel, post_in_kernel},
             {wait_for_signal, send_signal}};

static void *be_blocked(void *wait) {
    for (int i = 0; i < ROUNDS * COUNT(pastimes); i++, wakings++) waits[(long)wait].block();
    return NULL;
}

static void release_and_await(int wait, int pastime) {
    nap(1);
    for (double until = now() + 0.001; now() < until;) pastimes[pastime]();
    int before = wakings;
    double began = now();
    waits[wait].release();
    for (; wakings == before; pastimes[pastime]())
        CHECK(now() - began < 5, "wait %d did not end during pastime %d", wait, pastime);
}

int main(void) {
    shared_go = mmap(NULL, sizeof go, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(sem_init(shared_go, 1, 0));
    MUST(sem_init(&go, 0, 0));
    MUST(sem_init(&ping, 0, 0));
    MUST(sem_init(&pong, 0, 0));
    MUST(pipe(ends));
    MUST(events = epoll_create1(0));
    MUST(epoll_ctl(events, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}));
    OK(pthread_mutex_lock(&held));
    mask(SIG_BLOCK, SIGUSR1);
    pthread_t partner = start(answer, 0);
    for (int wait = 0; wait < COUNT(waits); wait++) {
        pthread_t blocked_thread = start(be_blocked, wait);
        for (int i = 0; i < ROUNDS * COUNT(pastimes); i++) release_and_await(wait, i / ROUNDS);
        join(blocked_thread);
    }
    done = 1;
    MUST(sem_post(&ping));
    join(partner);
    return pass();
}
