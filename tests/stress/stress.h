/* A seeded stress test. Workers take random actions on shared objects for a second at a time;
 * between these epochs all is quiet, and the books must balance. The seed fixes each worker's
 * choices, though not how the workers interleave. */
#ifndef STRESS_H
#define STRESS_H
#include "../cases/case.h"
#include <stdint.h>

enum { MAX_WORKERS = 1024 };

struct worker {
    pthread_t thread;
    uint64_t random;
    long actions;
    const char *volatile doing; /* read by the watchdog */
};
/* In memory that the watchdog process shares. */
extern struct worker *workers;
extern int worker_count;

/* A number below n, from the worker's own sequence (Knuth's 64-bit linear congruence). */
static inline unsigned pick(struct worker *w, unsigned n) {
    w->random = w->random * 6364136223846793005UL + 1442695040888963407UL;
    return (w->random >> 33) % n;
}
/* Now and then yields, sleeps or computes, so that a switch can land here. */
void dawdle(struct worker *w);

/* locks.c */
void locks_init(void);
void locks_audit(void);
void use_mutex(struct worker *w);
void use_rwlock(struct worker *w);
void use_spin_lock(struct worker *w);
void use_semaphore(struct worker *w);
void use_condition(struct worker *w);
void time_out(struct worker *w);
void relay(struct worker *w);

/* lifetimes.c */
void lifetimes_init(void);
void lifetimes_audit(void);
void create_and_join(struct worker *w);
void create_detached(struct worker *w);
void cancel_thread(struct worker *w);
void send_signal(struct worker *w);
void stream_bytes(struct worker *w);
void fork_child(struct worker *w);
void spawn_child(struct worker *w);
void load_library(struct worker *w);
#endif
