/* Access to addresses that the program handed to a system call. Each function returns false
 * where the kernel would answer EFAULT: the fault handler finds the instruction in the
 * wf_fixups section and skips it. */
#ifndef WF_ARCH_USER_H
#define WF_ARCH_USER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Runs `access`, then sets operand 0 unless it faulted. */
#define WF_GUARDED(access)                                                                         \
    "1: " access "\n movb $1, %0\n2:\n"                                                            \
    ".pushsection wf_fixups, \"a\"\n.balign 4\n.long 1b - ., 2b - .\n.popsection"

static inline bool wf_user_load8(const void *address, uint8_t *value) {
    bool ok = false;
    __asm__ volatile(WF_GUARDED("movb (%2), %1")
                     : "+q"(ok), "=q"(*value)
                     : "r"(address)
                     : "memory");
    return ok;
}

static inline bool wf_user_load32(const void *address, uint32_t *value) {
    bool ok = false;
    __asm__ volatile(WF_GUARDED("movl (%2), %1")
                     : "+q"(ok), "=r"(*value)
                     : "r"(address)
                     : "memory");
    return ok;
}

static inline bool wf_user_load64(const void *address, uint64_t *value) {
    bool ok = false;
    __asm__ volatile(WF_GUARDED("movq (%2), %1")
                     : "+q"(ok), "=r"(*value)
                     : "r"(address)
                     : "memory");
    return ok;
}

static inline bool wf_user_store32(void *address, uint32_t value) {
    bool ok = false;
    __asm__ volatile(WF_GUARDED("movl %1, (%2)") : "+q"(ok) : "r"(value), "r"(address) : "memory");
    return ok;
}

static inline bool wf_user_store64(void *address, uint64_t value) {
    bool ok = false;
    __asm__ volatile(WF_GUARDED("movq %1, (%2)") : "+q"(ok) : "r"(value), "r"(address) : "memory");
    return ok;
}

/* Stores `desired` if the word equals *seen; either way *seen becomes the word's old value. */
static inline bool wf_user_cas32(void *address, uint32_t *seen, uint32_t desired) {
    bool ok = false;
    __asm__ volatile(WF_GUARDED("lock cmpxchgl %2, (%3)")
                     : "+q"(ok), "+a"(*seen)
                     : "r"(desired), "r"(address)
                     : "memory", "cc");
    return ok;
}

/* Either side may be the program's. */
static inline bool wf_user_copy(void *to, const void *from, size_t size) {
    if (__builtin_constant_p(size) && size % 8 == 0 && size <= 96) { /* rep is slow to start */
        for (size_t at = 0; at < size; at += 8) {
            uint64_t word;
            if (!wf_user_load64((const char *)from + at, &word)) return false;
            if (!wf_user_store64((char *)to + at, word)) return false;
        }
        return true;
    }
    bool ok = false;
    __asm__ volatile(WF_GUARDED("rep movsb")
                     : "+q"(ok), "+D"(to), "+S"(from), "+c"(size)::"memory");
    return ok;
}

#endif
