/* Going solo: atomic operations that need not be, while one M is the only task at work.
 *
 * A locked instruction costs as much as ten others, and they are a third of a hand-off. Threads
 * that hand over to each other end up on one P, with every other M asleep, and then nobody can
 * tell. This header is all that other code knows of it; task/solo.c has the protocol.
 *
 * There are two rules. Only a task that is at work may change a word that the operations below are
 * used on, and that includes taking any lock that is not process-wide. And a task is at work if it
 * holds a P or has joined the company; a G is at work whenever it runs.
 *
 * Nobody ever waits for the soloist, so it may block or fault at any instruction. */
#ifndef WF_BASE_SOLO_H
#define WF_BASE_SOLO_H

#include "runtime/arch/elide.h"
#include "runtime/base/base.h"

struct wf_m;

enum wf_solo { WF_IN_COMPANY, WF_SOLO, WF_SOLO_WANTED, WF_SOLO_ENDING };

extern WF_NEAR uint32_t wf_solo; /* atomic */

/* As wf_cas and wf_add, and as good as a full fence to every task at work. */
#define wf_solo_cas(pointer, expected, value)                                                      \
    wf_elidable_cas(wf_solo, WF_SOLO, pointer, expected, value)
#define wf_solo_add(pointer, value) wf_elidable_add(wf_solo, WF_SOLO, pointer, value)

/* True only if every task that comes to work later will see all that the caller has written. */
static inline bool wf_alone(void) {
    wf_compiler_fence();
    return wf_likely(wf_load(&wf_solo) == WF_SOLO); /* the other way is slow anyhow */
}

/* Orders earlier stores before later loads, as far as any task at work can tell. */
#define wf_solo_fence() (wf_alone() ? wf_compiler_fence() : wf_fence())

/* Brackets the work of a task that holds no P. `self` is its M, or NULL. Hold no lock when joining.
 * A join with no leave keeps every M from going solo. */
void wf_company_join(const struct wf_m *self);
void wf_company_leave(void);

void wf_end_solo(const struct wf_m *self);

/* For an M that has just taken a P. A soloist that is about to give up its P, or to wake another
 * task, calls it too, since it can stop for free what would cost the other a signal. */
static inline void wf_not_solo(const struct wf_m *self) {
    if (wf_unlikely(wf_load_acquire(&wf_solo) != WF_IN_COMPANY)) wf_end_solo(self);
}

/* Whether one M seems to have been alone at work for `patience`, as of the stamp `now`. */
bool wf_may_go_solo(int64_t now, int64_t patience);

/* For that M. */
void wf_go_solo(struct wf_m *m);

#endif
