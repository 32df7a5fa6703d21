/* weft.h: goroutine-style C. Link with `pkg-config --cflags --libs weft`; weft.h(3) has more.
 *
 * Go's documented semantics apply, and what panics there returns an error here. A function that
 * returns int gives 0 or an error number, unless it says otherwise. One that makes an object gives
 * NULL and sets errno if it fails. Any thread may call these functions, but no signal handler.
 * None is a cancellation point, and none is cut short by a signal.
 *
 * Ownership: what comes from a _make or _with_ function is yours, and goes back through its _free
 * function, which accepts NULL. Every other pointer is borrowed. Wait groups, locks, conditions,
 * semaphores and onces live in your own memory, need no destruction and must not be copied.
 *
 * A channel, timer or context may be NULL: it is then never ready, holds nothing, and gives EINVAL
 * where it would be changed. A wait group, lock, condition or once must not be NULL. */
#ifndef WEFT_H
#define WEFT_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Time: nanoseconds, and deadlines on CLOCK_MONOTONIC ---- */

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)
#define WEFT_FOREVER INT64_MAX

int64_t weft_now(void);
void weft_sleep(int64_t duration);

/* ---- Gs and Ps ---- */

/* Runs run(argument) in a detached thread with default attributes. EAGAIN if there is no room. */
int weft_go(void (*run)(void *), void *argument);
void weft_yield(void);

/* How many Gs can run at once. Setting it gives EINVAL outside 1 to 1024, ENOMEM, or ENOTSUP on a
 * host that forces native threads. */
int weft_procs(void);
int weft_set_procs(int procs);

/* One of the scheduler's counters, such as "switches" or "gs", or -1 for an unknown name. */
long weft_counter(const char *name);

/* ---- Channels ----
 *
 * Elements are copied in and out. As in Go, a NULL channel is never ready. The channels of timers
 * and contexts can only be received from: sending or closing gives EINVAL. */

typedef struct weft_chan weft_chan;

weft_chan *weft_chan_make(size_t element_size, size_t capacity);

/* No thread may be using it, except those whose wait a send, receive or close has already ended.
 * Buffered elements are dropped. A borrowed channel is left alone. */
void weft_chan_free(weft_chan *chan);

/* EPIPE if it is closed. */
int weft_chan_send(weft_chan *chan, const void *element);

/* EPIPE, and a zeroed element, once it is closed and drained. A NULL `element` discards. */
int weft_chan_recv(weft_chan *chan, void *element);

/* Likewise, but EAGAIN instead of waiting. */
int weft_chan_try_send(weft_chan *chan, const void *element);
int weft_chan_try_recv(weft_chan *chan, void *element);

/* EPIPE if it is closed already, and EINVAL for NULL. */
int weft_chan_close(weft_chan *chan);

size_t weft_chan_len(const weft_chan *chan);
size_t weft_chan_cap(const weft_chan *chan);

/* ---- Select ---- */

typedef struct weft_case {
    weft_chan *chan;
    void *element;
    bool sends;
    int result; /* set in the chosen case: what weft_chan_send or weft_chan_recv would return */
} weft_case;

static inline weft_case weft_chan_send_case(weft_chan *chan, const void *element) {
    weft_case made = {chan, (void *)(uintptr_t)element, true, 0};
    return made;
}

static inline weft_case weft_chan_recv_case(weft_chan *chan, void *element) {
    weft_case made = {chan, element, false, 0};
    return made;
}

/* As a deadline: Go's default case. */
#define WEFT_DEFAULT INT64_MIN

/* Carries out one case, chosen uniformly among those that are ready, and returns its index.
 * Otherwise returns -EAGAIN for WEFT_DEFAULT, -ETIMEDOUT at the deadline, -EINVAL or -ENOMEM. */
int weft_select(weft_case *cases, size_t count, int64_t deadline);

/* ---- Timers and tickers ----
 *
 * Their channels carry the time at which they were due, as an int64_t. After a stop or a reset,
 * no value from before it is received. A ticker drops the ticks that its receiver is late for. */

typedef struct weft_timer weft_timer;

weft_timer *weft_timer_make(int64_t duration);
weft_timer *weft_ticker_make(int64_t period); /* EINVAL unless it is positive */

/* Borrowed, until the timer is freed. */
weft_chan *weft_timer_chan(weft_timer *timer);

/* Whether this kept a value from being received. */
bool weft_timer_stop(weft_timer *timer);

/* Starts it again from now; for a ticker, `duration` is the new period. EINVAL or EAGAIN. */
int weft_timer_reset(weft_timer *timer, int64_t duration);

/* Stops it too. */
void weft_timer_free(weft_timer *timer);

/* ---- Contexts ----
 *
 * A child keeps what it needs of its parent, so they may be freed in any order. */

typedef struct weft_context weft_context;

/* Never cancelled; freeing them does nothing. */
weft_context *weft_context_background(void);
weft_context *weft_context_todo(void);

/* A NULL parent or key gives EINVAL. Keys are compared as addresses, and `value` stays yours. */
weft_context *weft_context_with_value(weft_context *parent, const void *key, void *value);
weft_context *weft_context_with_cancel(weft_context *parent);
weft_context *weft_context_with_deadline(weft_context *parent, int64_t deadline);
weft_context *weft_context_with_timeout(weft_context *parent, int64_t duration);

/* Cancels it and its descendants. EINVAL unless one of the last three functions made it. */
int weft_context_cancel(weft_context *context);

/* Cancels it too, if weft_context_cancel would. */
void weft_context_free(weft_context *context);

/* Closed on cancellation, with elements of size 0; NULL if there can be none. Borrowed, until the
 * context is freed. */
weft_chan *weft_context_done(weft_context *context);

/* 0, ECANCELED or ETIMEDOUT; EINVAL for NULL. */
int weft_context_err(const weft_context *context);

/* WEFT_FOREVER if it has none. */
int64_t weft_context_deadline(const weft_context *context);

/* The nearest value for `key`, or NULL. */
void *weft_context_value(const weft_context *context, const void *key);

/* ---- Synchronisation ----
 *
 * All zeroes is the initial state of each type but the semaphore. The fields are private. */

typedef struct weft_waitgroup {
    uint32_t word_;
} weft_waitgroup;

/* EINVAL, and no change, if the count would become negative or pass INT32_MAX. */
int weft_waitgroup_add(weft_waitgroup *group, int delta);
int weft_waitgroup_done(weft_waitgroup *group);
void weft_waitgroup_wait(weft_waitgroup *group);

/* weft_go, counted in the group until `run` ends. */
int weft_waitgroup_go(weft_waitgroup *group, void (*run)(void *), void *argument);

/* Any thread may unlock it. A waiter that has lost for a millisecond is handed the lock. */
typedef struct weft_mutex {
    uint32_t word_, zero_[3];
} weft_mutex;

void weft_mutex_lock(weft_mutex *mutex);
bool weft_mutex_try_lock(weft_mutex *mutex);
int weft_mutex_unlock(weft_mutex *mutex); /* EPERM if it is not locked */

/* A waiting writer holds off new readers, so do not take it for reading recursively. */
typedef struct weft_rwlock {
    uint32_t word_, zero_[7];
} weft_rwlock;

void weft_rwlock_lock(weft_rwlock *lock);
void weft_rwlock_rlock(weft_rwlock *lock);
bool weft_rwlock_try_lock(weft_rwlock *lock);
bool weft_rwlock_try_rlock(weft_rwlock *lock);
int weft_rwlock_unlock(weft_rwlock *lock);  /* EPERM if it has no writer */
int weft_rwlock_runlock(weft_rwlock *lock); /* EPERM if it has no reader */

typedef struct weft_cond {
    uint32_t zero_;
} weft_cond;

/* Returns only after a signal or a broadcast. EPERM if the mutex is not locked. */
int weft_cond_wait(weft_cond *cond, weft_mutex *mutex);
void weft_cond_signal(weft_cond *cond);
void weft_cond_broadcast(weft_cond *cond);

typedef struct weft_once {
    weft_mutex mutex_;
    uint32_t done_;
} weft_once;

/* Only the first call runs its function, and no call returns before that has ended. */
void weft_once_do(weft_once *once, void (*run)(void *), void *argument);

/* Weighted, and first come, first served: a large request holds off later small ones. */
typedef struct weft_semaphore {
    weft_mutex mutex_;
    int64_t size_, held_;
    struct weft_semaphore_request *first_, *last_;
} weft_semaphore;

/* Here and below, NULL or a negative number gives EINVAL. */
int weft_semaphore_init(weft_semaphore *semaphore, int64_t size);

/* Gives the context's error, and takes nothing, if that is done first. */
int weft_semaphore_acquire(weft_semaphore *semaphore, weft_context *context, int64_t weight);
int weft_semaphore_try_acquire(weft_semaphore *semaphore, int64_t weight); /* or EAGAIN */
int weft_semaphore_release(weft_semaphore *semaphore, int64_t weight);     /* EPERM if not held */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* ---- Typed channels ----
 *
 *     weft_chan_of(int) numbers = weft_make(int, 8);
 *     weft_send(numbers, 42);
 *     weft_close(numbers);
 *     weft_range(n, numbers) printf("%d\n", n);
 *     weft_free(numbers);
 *
 * A weft_chan_of(T) is a weft_chan pointer under a type that remembers T. It is never
 * dereferenced. A pointer to an element must have exactly the type T *; a value is converted as
 * by assignment. Each argument is evaluated once, but weft_range's channel once a turn. */

#define weft_chan_of(T) __typeof__(__typeof__(T) *(**)(weft_chan *))
#define weft_element_of(chan) __typeof__(*(*(chan))((weft_chan *)0))
#define weft_untyped(chan) ((void)sizeof(weft_element_of(chan)), (weft_chan *)(void *)(chan))

#define weft_make(T, capacity) ((weft_chan_of(T))(void *)weft_chan_make(sizeof(T), capacity))
#define weft_free(chan) weft_chan_free(weft_untyped(chan))
#define weft_close(chan) weft_chan_close(weft_untyped(chan))
#define weft_len(chan) weft_chan_len(weft_untyped(chan))
#define weft_cap(chan) weft_chan_cap(weft_untyped(chan))

#define weft_send(chan, ...) WEFT_SEND_(weft_chan_send, chan, (__VA_ARGS__))
#define weft_try_send(chan, ...) WEFT_SEND_(weft_chan_try_send, chan, (__VA_ARGS__))
#define weft_recv(chan, to) weft_chan_recv(weft_untyped(chan), WEFT_POINTER_(chan, , to))
#define weft_try_recv(chan, to) weft_chan_try_recv(weft_untyped(chan), WEFT_POINTER_(chan, , to))
#define weft_recv_case(chan, to) weft_chan_recv_case(weft_untyped(chan), WEFT_POINTER_(chan, , to))
#define weft_send_case(chan, from)                                                                 \
    weft_chan_send_case(weft_untyped(chan), WEFT_POINTER_(chan, const, from))

/* Declares `name`, and runs the next statement for each element until the channel is closed. */
#define weft_range(name, chan) for (weft_element_of(chan) name; weft_recv(chan, &name) == 0;)

#ifdef __cplusplus
#define WEFT_POINTER_(chan, qualifier, pointer)                                                    \
    (true ? (pointer) : static_cast<qualifier weft_element_of(chan) *>(0))
#define WEFT_CHECK_(element, value)                                                                \
    static_assert(__is_trivially_copyable(__typeof__(element)), "elements are copied as bytes")
#else
#define WEFT_POINTER_(chan, qualifier, pointer)                                                    \
    _Generic((qualifier __typeof__(*(pointer)) *)0, qualifier weft_element_of(chan) * : (pointer))
/* Older compilers only warn when an assignment mixes a pointer with a number. */
#define WEFT_IS_POINTER_(value) (__builtin_classify_type(value) == __builtin_classify_type(""))
#define WEFT_CHECK_(element, value)                                                                \
    _Static_assert(WEFT_IS_POINTER_(element) == WEFT_IS_POINTER_(value),                           \
                   "the channel has another element type")
#endif

#define WEFT_SEND_(function, chan, value)                                                          \
    __extension__({                                                                                \
        weft_element_of(chan) weft_element_ = value;                                               \
        WEFT_CHECK_(weft_element_, value);                                                         \
        function(weft_untyped(chan), &weft_element_);                                              \
    })

#endif
