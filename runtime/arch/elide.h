/* Atomic instructions that leave out their lock prefix while a flag has a given value.
 *
 * Each is a test of the flag, a branch over the prefix, and one instruction. The branch is listed
 * in the wf_elisions section. A signal that lands after the test sends the task to the prefix
 * (wf_divert_elision), so no task acts on a test that it made before it was last signalled. */
#ifndef WF_ARCH_ELIDE_H
#define WF_ARCH_ELIDE_H

#include <stdbool.h>

/* From the branch to the prefix. */
#define WF_ELISION_BRANCH_LENGTH 2

#define WF_ELIDED(instruction)                                                                     \
    "cmpl %[when], %[flag]\n"                                                                      \
    "1: .byte 0x74, 1, 0xf0\n" /* je over lock */ instruction "\n"                                 \
    ".pushsection wf_elisions, \"a\"\n.balign 4\n.long 1b - .\n.popsection"

/* As wf_cas. `condition` is a 32-bit variable, and `elide_at` a constant. */
#define wf_elidable_cas(condition, elide_at, pointer, expected, value)                             \
    __extension__({                                                                                \
        __auto_type at_ = (pointer);                                                               \
        __auto_type expected_ = (expected);                                                        \
        __typeof__(*at_) value_ = (value);                                                         \
        bool stored_;                                                                              \
        __asm__ volatile(WF_ELIDED("cmpxchg %[new], %[word]")                                      \
                         : "=@ccz"(stored_), "+a"(*expected_), [word] "+m"(*at_)                   \
                         : [new] "q"(value_), [flag] "m"(condition), [when] "i"(elide_at)          \
                         : "memory");                                                              \
        stored_;                                                                                   \
    })

/* As wf_add, but with no result. */
#define wf_elidable_add(condition, elide_at, pointer, value)                                       \
    __extension__({                                                                                \
        __auto_type at_ = (pointer);                                                               \
        __typeof__(*at_) value_ = (value);                                                         \
        __asm__ volatile(WF_ELIDED("add %[more], %[word]")                                         \
                         : [word] "+m"(*at_)                                                       \
                         : [more] "q"(value_), [flag] "m"(condition), [when] "i"(elide_at)         \
                         : "memory", "cc");                                                        \
    })

#endif
