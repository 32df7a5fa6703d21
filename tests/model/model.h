/* A model checker for the runtime's own code.
 *
 * Kernel tasks are coroutines. By default each runs until it blocks, and then the next in turn
 * does. The explorer tries every way of departing from that a bounded number of times: before any
 * atomic load, read-modify-write, fence or system call it may run another task instead, and leave
 * any number of the latest atomic stores in the first one's store buffer meanwhile. Plain accesses
 * take effect at once. */
#ifndef WF_MODEL_MODEL_H
#define WF_MODEL_MODEL_H

#include "tests/model/overlay.h"

#include "runtime/core/types.h"

#define MODEL_TASKS 8
#define MODEL_STACK_SIZE 32768
#define MODEL_EPOCH_NS WF_SECOND

struct scenario {
    const char *name;
    int departures;       /* in the short run */
    unsigned procs;       /* 0 if it needs no scheduler */
    bool with_sysmon;     /* which would hide a lost wake-up behind its next tick */
    void (*start)(void);  /* makes the actors */
    void (*finish)(void); /* checks the outcome; may be NULL */
};
extern const struct scenario scenarios[]; /* ends with one that has no name */

/* ---- explore.c ---- */

_Noreturn void model_violation(const char *what);
#define model_require(condition) ((condition) ? (void)0 : model_violation(#condition))

/* Returns the new task's id, which is also its tid. */
int model_task(void (*run)(void *), void *argument);
int model_self(void);

/* An execution is over when every actor that has begun has ended. */
extern int model_actors;

/* Until model_wake names `channel`, or the clock reaches *deadline. With `may_end_early`, the
 * explorer may also end the wait as one of its departures. */
void model_block(const void *channel, const int64_t *deadline, bool may_end_early);
void model_wake(const void *channel);
void model_drain_all_buffers(void);

/* ---- world.c ---- */

void world_reset(const struct scenario *scenario);
void world_task(void (*act)(struct wf_g *none));
struct wf_g *world_g(void (*act)(struct wf_g *self)); /* not yet runnable */

/* Runs the calling task's pending signal handler, if any. */
void world_take_signal(void);

/* Events outside the runtime's knowledge. Waiting holds on to the M and the P. */
void world_await(const bool *event);
void world_announce(bool *event);

/* The one word that scenarios wait at. It starts as zero. */
extern uint32_t world_word;

#endif
