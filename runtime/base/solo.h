/* Atomic operations that need not be, while one M is the only one at work.
 *
 * A locked instruction costs as much as ten others, and they are most of a hand-off. Threads that
 * hand over to each other end up on one P, with every other M asleep, and then nobody can tell.
 * sched/solo.c has the protocol. Use these only inside a critical section, and only on words that
 * no task touches without a P or wf_company_join. */
#ifndef WF_BASE_SOLO_H
#define WF_BASE_SOLO_H

#include "runtime/base/base.h"

enum wf_solo { WF_IN_COMPANY, WF_SOLO, WF_SOLO_WANTED, WF_SOLO_ENDING };

extern WF_NEAR uint32_t wf_solo; /* atomic */

static inline bool wf_alone(void) {
    return wf_likely(wf_load(&wf_solo) == WF_SOLO); /* the other way is slow anyhow */
}

#define wf_solo_swap(pointer, value)                                                               \
    (wf_alone() ? __extension__({                                                                  \
        __typeof__(*(pointer)) old_ = wf_load_acquire(pointer);                                    \
        wf_store_release(pointer, value);                                                          \
        old_;                                                                                      \
    })                                                                                             \
                : wf_swap(pointer, value))

#define wf_solo_add(pointer, value)                                                                \
    (wf_alone() ? wf_store_release(pointer, wf_load(pointer) + (value))                            \
                : (void)wf_add(pointer, value))

#define wf_solo_cas(pointer, expected, value)                                                      \
    (wf_alone() ? __extension__({                                                                  \
        __typeof__(*(pointer)) old_ = wf_load_acquire(pointer);                                    \
        bool same_ = wf_likely(old_ == *(expected));                                               \
        if (same_) wf_store_release(pointer, value);                                               \
        *(expected) = old_;                                                                        \
        same_;                                                                                     \
    })                                                                                             \
                : wf_cas(pointer, expected, value))

#endif
