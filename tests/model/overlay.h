/* Included before each of the runtime's own files, this leads its atomics, fences, clock, switches
 * and system calls to the model. A macro is not expanded within itself, so the builtins remain. */
#ifndef WF_MODEL_OVERLAY_H
#define WF_MODEL_OVERLAY_H

#include "runtime/arch/context.h"
#include "runtime/arch/elide.h"

#define WF_RUNQ_SIZE 4

void model_step(void), model_fence(void), model_pause(void);
void model_buffer_store(volatile void *address, size_t size);
void model_switch(struct wf_context *from, struct wf_context *to);
long model_syscall(long nr, long a, long b, long c, long d, long e, long f);
long model_program_call(const struct wf_call *call, const uint32_t *attention);
bool model_interrupted(void);
extern int64_t model_now;

#define __atomic_load_n(...) (model_step(), __atomic_load_n(__VA_ARGS__))
#define __atomic_exchange_n(...) (model_fence(), __atomic_exchange_n(__VA_ARGS__))
#define __atomic_compare_exchange_n(...) (model_fence(), __atomic_compare_exchange_n(__VA_ARGS__))
#define __atomic_fetch_add(...) (model_fence(), __atomic_fetch_add(__VA_ARGS__))
#define __atomic_fetch_or(...) (model_fence(), __atomic_fetch_or(__VA_ARGS__))
#define __atomic_fetch_and(...) (model_fence(), __atomic_fetch_and(__VA_ARGS__))
#define __atomic_store_n(pointer, value, order)                                                    \
    ({                                                                                             \
        __auto_type model_at = (pointer);                                                          \
        __typeof__(*model_at) model_value = (value);                                               \
        model_buffer_store(model_at, sizeof(__typeof__(model_value)));                             \
        __atomic_store_n(model_at, model_value, order);                                            \
    })

/* Whether an instruction runs without its lock: another task may come between the test and the
 * instruction, and a signal that lands there gives the lock back. */
#define MODEL_ELIDES(condition, elide_at)                                                          \
    (__atomic_load_n(&(condition), __ATOMIC_RELAXED) == (elide_at) &&                              \
     (model_step(), !model_interrupted()))
#undef wf_elidable_cas
#define wf_elidable_cas(condition, elide_at, pointer, expected, value)                             \
    ({                                                                                             \
        __auto_type model_word = (pointer);                                                        \
        __auto_type model_seen = (expected);                                                       \
        bool model_stored;                                                                         \
        if (!MODEL_ELIDES(condition, elide_at))                                                    \
            model_stored = wf_cas(model_word, model_seen, value);                                  \
        else if ((model_stored = *model_word == *model_seen))                                      \
            wf_store(model_word, value);                                                           \
        else                                                                                       \
            *model_seen = *model_word;                                                             \
        model_stored;                                                                              \
    })
#undef wf_elidable_add
#define wf_elidable_add(condition, elide_at, pointer, value)                                       \
    (MODEL_ELIDES(condition, elide_at) ? wf_store(pointer, *(pointer) + (value))                   \
                                       : (void)wf_add(pointer, value))

#define wf_fence() model_fence()
#define wf_pause() model_pause()
#define wf_cycles() ((uint64_t)model_now)
#define wf_set_tls_base(base) ((void)(base))
#define wf_context_switch model_switch
#define wf_syscall6(...) model_syscall(__VA_ARGS__)
#define wf_syscall_interruptible model_program_call

#endif
