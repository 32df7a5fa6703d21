/* Actions on every kind of lock. Each lock guards a plain counter, which an atomic one shadows. */
#include "stress.h"

enum { SEMAPHORE_SLOTS = 3, MAX_TIMEOUT_US = 300 };

struct tally {
    volatile long guarded;
    atomic_long expected;
};

static struct {
    int type, protocol, robust;
    pthread_mutex_t mutex;
    struct tally tally;
} mutexes[] = {
    {.type = PTHREAD_MUTEX_NORMAL},     {.type = PTHREAD_MUTEX_RECURSIVE},
    {.type = PTHREAD_MUTEX_ERRORCHECK}, {.type = PTHREAD_MUTEX_ADAPTIVE_NP},
    {.protocol = PTHREAD_PRIO_INHERIT}, {.robust = PTHREAD_MUTEX_ROBUST},
};
static struct {
    pthread_rwlock_t lock;
    struct tally tally;
} rwlocks[] = {{.lock = PTHREAD_RWLOCK_INITIALIZER},
               {.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP}};
static pthread_spinlock_t spin_lock;
static struct tally spin_tally;
static sem_t semaphore;
static atomic_int in_semaphore;
/* A lock built from a condition variable: a lost wake-up leaves its waiters asleep for good. */
static pthread_mutex_t token_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t token_free = PTHREAD_COND_INITIALIZER;
static int token_taken;
static struct tally token_tally;

void locks_init(void) {
    for (int i = 0; i < COUNT(mutexes); i++)
        init_mutex(&mutexes[i].mutex, mutexes[i].type, mutexes[i].protocol, PTHREAD_PROCESS_PRIVATE,
                   mutexes[i].robust);
    OK(pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE));
    MUST(sem_init(&semaphore, 0, SEMAPHORE_SLOTS));
}

static void audit(const struct tally *tally, const char *lock) {
    CHECK(tally->guarded == tally->expected, "%s lost %ld updates", lock,
          tally->expected - tally->guarded);
}

void locks_audit(void) {
    int value;
    for (int i = 0; i < COUNT(mutexes); i++) audit(&mutexes[i].tally, "a mutex");
    for (int i = 0; i < COUNT(rwlocks); i++) audit(&rwlocks[i].tally, "an rwlock");
    audit(&spin_tally, "the spin lock");
    audit(&token_tally, "the condition variable");
    MUST(sem_getvalue(&semaphore, &value));
    GIVES(value, SEMAPHORE_SLOTS);
}

static void count(struct worker *w, struct tally *tally) {
    long seen = tally->guarded;
    dawdle(w);
    tally->guarded = seen + 1;
    tally->expected++;
}

static struct timespec soon(struct worker *w) {
    return after(CLOCK_REALTIME, pick(w, MAX_TIMEOUT_US) / 1e3);
}

/* Each lock is taken in one of three ways. Returns whether the attempt got it. */
enum way { BLOCKING, TRYING, TIMED, WAYS };
static int acquired(enum way way, int error) {
    CHECK(!error || (way == TRYING && error == EBUSY) || (way == TIMED && error == ETIMEDOUT),
          "locking in way %d: %s", way, strerror(error));
    return !error;
}
#define ACQUIRE(way, limit, kind, verb, lock)                                                      \
    acquired(way, (way) == BLOCKING ? kind##_##verb(lock)                                          \
                  : (way) == TRYING ? kind##_try##verb(lock)                                       \
                                    : kind##_timed##verb(lock, limit))

void use_mutex(struct worker *w) {
    unsigned i = pick(w, COUNT(mutexes));
    pthread_mutex_t *mutex = &mutexes[i].mutex;
    enum way way = pick(w, WAYS);
    struct timespec limit = soon(w);
    if (!ACQUIRE(way, &limit, pthread_mutex, lock, mutex)) return;
    if (mutexes[i].type == PTHREAD_MUTEX_ERRORCHECK) GIVES(pthread_mutex_lock(mutex), EDEADLK);
    if (mutexes[i].type == PTHREAD_MUTEX_RECURSIVE) {
        OK(pthread_mutex_lock(mutex));
        OK(pthread_mutex_unlock(mutex));
    }
    count(w, &mutexes[i].tally);
    OK(pthread_mutex_unlock(mutex));
}

void use_rwlock(struct worker *w) {
    unsigned i = pick(w, COUNT(rwlocks));
    pthread_rwlock_t *lock = &rwlocks[i].lock;
    enum way way = pick(w, WAYS);
    struct timespec limit = soon(w);
    if (pick(w, 3) == 0) {
        if (!ACQUIRE(way, &limit, pthread_rwlock, wrlock, lock)) return;
        count(w, &rwlocks[i].tally);
    } else {
        if (!ACQUIRE(way, &limit, pthread_rwlock, rdlock, lock)) return;
        long seen = rwlocks[i].tally.guarded;
        dawdle(w);
        CHECK(rwlocks[i].tally.guarded == seen, "a writer ran beside a reader");
    }
    OK(pthread_rwlock_unlock(lock));
}

void use_spin_lock(struct worker *w) {
    OK(pthread_spin_lock(&spin_lock));
    spin_tally.guarded++;
    spin_tally.expected++;
    OK(pthread_spin_unlock(&spin_lock));
}

void use_semaphore(struct worker *w) {
    struct timespec limit = soon(w);
    int timed = pick(w, 2);
    if (timed ? sem_timedwait(&semaphore, &limit) : sem_wait(&semaphore)) {
        CHECK(timed && (errno == ETIMEDOUT || errno == EINTR), "waiting on the semaphore: %m");
        return;
    }
    CHECK(++in_semaphore <= SEMAPHORE_SLOTS, "the semaphore admitted too many");
    dawdle(w);
    in_semaphore--;
    MUST(sem_post(&semaphore));
}

void use_condition(struct worker *w) {
    int timed = pick(w, 2), broadcast = pick(w, 8) == 0;
    OK(pthread_mutex_lock(&token_mutex));
    while (token_taken) {
        struct timespec limit = soon(w);
        if (timed)
            acquired(TIMED, pthread_cond_timedwait(&token_free, &token_mutex, &limit));
        else
            OK(pthread_cond_wait(&token_free, &token_mutex));
    }
    token_taken = 1;
    OK(pthread_mutex_unlock(&token_mutex));
    count(w, &token_tally);
    OK(pthread_mutex_lock(&token_mutex));
    token_taken = 0;
    OK(pthread_mutex_unlock(&token_mutex));
    OK(broadcast ? pthread_cond_broadcast(&token_free) : pthread_cond_signal(&token_free));
}

void time_out(struct worker *w) {
    double ms = pick(w, MAX_TIMEOUT_US) / 1e3, began = now();
    struct timespec limit = after(CLOCK_MONOTONIC, ms);
    sem_t never;
    MUST(sem_init(&never, 0, 0));
    if (pick(w, 2))
        OK(TEMP_FAILURE_RETRY(
            (errno = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &limit, NULL)) ? -1 : 0));
    else
        FAILS(TEMP_FAILURE_RETRY(sem_clockwait(&never, CLOCK_MONOTONIC, &limit)), ETIMEDOUT);
    CHECK(now() - began >= ms / 1e3 - 1e-6, "a wait of %.3f ms ended early", ms);
}

enum { MAX_LAPS = 4000 };

/* Two threads pass a count: out by condition variable, and back by semaphore. */
struct baton {
    pthread_mutex_t mutex;
    pthread_cond_t passed;
    sem_t returned;
    long laps, count; /* count is guarded by mutex on the way out, and by the semaphore back */
    int out;
};

static void *return_baton(void *argument) {
    struct baton *baton = argument;
    for (long lap = 0; lap < baton->laps; lap++) {
        OK(pthread_mutex_lock(&baton->mutex));
        while (!baton->out) OK(pthread_cond_wait(&baton->passed, &baton->mutex));
        baton->out = 0;
        OK(pthread_mutex_unlock(&baton->mutex));
        CHECK(baton->count++ == 2 * lap + 1, "a hand-off was lost or repeated");
        MUST(sem_post(&baton->returned));
    }
    return NULL;
}

void relay(struct worker *w) {
    struct baton baton = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                          .laps = 1 + pick(w, under_weft() ? MAX_LAPS : MAX_LAPS / 100)};
    MUST(sem_init(&baton.returned, 0, 0));
    pthread_t partner = start(return_baton, (long)&baton);
    for (long lap = 0; lap < baton.laps; lap++) {
        OK(pthread_mutex_lock(&baton.mutex));
        CHECK(baton.count++ == 2 * lap, "a hand-off was lost or repeated");
        baton.out = 1;
        OK(pthread_cond_signal(&baton.passed));
        OK(pthread_mutex_unlock(&baton.mutex));
        MUST(TEMP_FAILURE_RETRY(sem_wait(&baton.returned)));
    }
    join(partner);
}
