/* Hand-offs: one token goes round a ring of threads, so only one of them can run at a time.
 * The token counts its hops, which lets each thread check that none was lost or repeated.
 */
#include "bench/workloads.h"

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

static const uint64_t LAST_TOKEN = UINT64_MAX;

/* Where one thread waits. The mechanism in the union guards token and full. */
struct station {
    uint64_t token;
    bool full;
    union {
        struct {
            pthread_mutex_t mutex;
            pthread_cond_t cond;
        };
        struct {
            mtx_t mtx;
            cnd_t cnd;
        };
        sem_t semaphore;
        atomic_int word;
        int pipe[2];
    };
} CACHE_ALIGNED;

struct mechanism {
    void (*init)(struct station *);
    void (*give)(struct station *, uint64_t token);
    uint64_t (*take)(struct station *);
};

/* No writes once the threads run. */
static struct mechanism mechanism;
static struct station *stations;

static void relay(struct worker *self) {
    struct station *mine = &stations[self->index];
    struct station *next = &stations[(self->index + 1) % settings.threads];
    for (uint64_t expected = self->index;; expected += settings.threads) {
        uint64_t token = mechanism.take(mine);
        if (token == LAST_TOKEN || (self->index == 0 && stopping())) break;
        require(token == expected, "a hand-off was lost or repeated");
        worker_count(self, 1);
        mechanism.give(next, token + 1);
    }
    mechanism.give(next, LAST_TOKEN);
}

static void run_ring(struct mechanism chosen) {
    mechanism = chosen;
    stations = allocate_array(settings.threads, sizeof *stations);
    for (size_t i = 0; i < settings.threads; i++) mechanism.init(&stations[i]);
    mechanism.give(&stations[0], 0);
    measure_team(relay);
}

static void condvar_init(struct station *s) {
    PTHREAD(pthread_mutex_init(&s->mutex, NULL));
    PTHREAD(pthread_cond_init(&s->cond, NULL));
}

static void condvar_give(struct station *s, uint64_t token) {
    PTHREAD(pthread_mutex_lock(&s->mutex));
    s->token = token;
    s->full = true;
    PTHREAD(pthread_cond_signal(&s->cond));
    PTHREAD(pthread_mutex_unlock(&s->mutex));
}

static uint64_t condvar_take(struct station *s) {
    PTHREAD(pthread_mutex_lock(&s->mutex));
    while (!s->full) PTHREAD(pthread_cond_wait(&s->cond, &s->mutex));
    s->full = false;
    uint64_t token = s->token;
    PTHREAD(pthread_mutex_unlock(&s->mutex));
    return token;
}

void run_condvar(void) {
    run_ring((struct mechanism){condvar_init, condvar_give, condvar_take});
}

#define C11(call) require((call) == thrd_success, #call " failed")

static void c11_init(struct station *s) {
    C11(mtx_init(&s->mtx, mtx_plain));
    C11(cnd_init(&s->cnd));
}

static void c11_give(struct station *s, uint64_t token) {
    C11(mtx_lock(&s->mtx));
    s->token = token;
    s->full = true;
    C11(cnd_signal(&s->cnd));
    C11(mtx_unlock(&s->mtx));
}

static uint64_t c11_take(struct station *s) {
    C11(mtx_lock(&s->mtx));
    while (!s->full) C11(cnd_wait(&s->cnd, &s->mtx));
    s->full = false;
    uint64_t token = s->token;
    C11(mtx_unlock(&s->mtx));
    return token;
}

void run_c11(void) {
    run_ring((struct mechanism){c11_init, c11_give, c11_take});
}

static void semaphore_init(struct station *s) {
    SYSTEM(sem_init(&s->semaphore, 0, 0));
}

static void semaphore_give(struct station *s, uint64_t token) {
    s->token = token;
    SYSTEM(sem_post(&s->semaphore));
}

static uint64_t semaphore_take(struct station *s) {
    SYSTEM(sem_wait(&s->semaphore));
    return s->token;
}

void run_semaphore(void) {
    run_ring((struct mechanism){semaphore_init, semaphore_give, semaphore_take});
}

/* Taking subtracts one, which either consumes the token or announces a sleeper. The giver's
 * release pairs with the taker's acquires.
 */
enum { WORD_SLEEPING = -1, WORD_EMPTY = 0, WORD_FULL = 1 };

static void futex_init(struct station *s) {
    atomic_init(&s->word, WORD_EMPTY);
}

static void futex_give(struct station *s, uint64_t token) {
    s->token = token;
    if (atomic_fetch_add_explicit(&s->word, 1, memory_order_release) == WORD_SLEEPING)
        SYSTEM(syscall(SYS_futex, &s->word, FUTEX_WAKE_PRIVATE, 1));
}

static uint64_t futex_take(struct station *s) {
    if (atomic_fetch_sub_explicit(&s->word, 1, memory_order_acquire) == WORD_FULL) return s->token;
    while (atomic_load_explicit(&s->word, memory_order_acquire) == WORD_SLEEPING)
        if (syscall(SYS_futex, &s->word, FUTEX_WAIT_PRIVATE, WORD_SLEEPING, NULL) < 0)
            require_errno(errno == EAGAIN, errno, "FUTEX_WAIT");
    return s->token;
}

void run_futex(void) {
    run_ring((struct mechanism){futex_init, futex_give, futex_take});
}

static void pipe_init(struct station *s) {
    SYSTEM(pipe(s->pipe));
}

static void pipe_give(struct station *s, uint64_t token) {
    require(SYSTEM(write(s->pipe[1], &token, sizeof token)) == sizeof token, "short pipe write");
}

static uint64_t pipe_take(struct station *s) {
    uint64_t token;
    require(SYSTEM(read(s->pipe[0], &token, sizeof token)) == sizeof token, "short pipe read");
    return token;
}

void run_pipe(void) {
    run_ring((struct mechanism){pipe_init, pipe_give, pipe_take});
}
