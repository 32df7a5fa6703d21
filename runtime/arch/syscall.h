/* weft's own system calls. They lie in the text that dispatch exempts, return -errno, and touch
 * no thread-local storage. */
#ifndef WF_ARCH_SYSCALL_H
#define WF_ARCH_SYSCALL_H

#include "runtime/arch/layout.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Numbers that are newer than the oldest supported kernel headers. */
#ifndef SYS_futex_wake
#define SYS_futex_wake 454
#define SYS_futex_wait 455
#define SYS_futex_requeue 456
#endif
#define WF_SYSCALL_LIMIT 512

struct wf_call {
    long nr;
    long arg[6];
};

static inline long wf_syscall6(long nr, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(nr)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return nr;
}

#define WF_SIX_ARGS(nr, a, b, c, d, e, f, ...)                                                     \
    nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)

/* wf_sys(close, fd) */
#define wf_sys(name, ...) WF_SYS_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define WF_SYS_PADDED(...) wf_syscall6(WF_SIX_ARGS(__VA_ARGS__))

static inline long wf_syscall(const struct wf_call *call) {
    const long *a = call->arg;
    return wf_syscall6(call->nr, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static inline bool wf_failed(long result) {
    return (unsigned long)result > -4096UL;
}

/* Makes the call unless *attention asks for an interruption. A weft signal handler that lands
 * before the call, or that makes the kernel restart it, turns it into -WF_ERESTARTNOINTR or
 * -WF_ERESTARTSYS: see wf_divert_syscall. */
long wf_syscall_interruptible(const struct wf_call *call, const uint32_t *attention);

/* That is for the program's calls. This is the same for one of weft's own. */
long wf_own_syscall_interruptible(const struct wf_call *call, const uint32_t *attention);

/* A call of the program's that does not block. */
static inline long wf_syscall_for_program(const struct wf_call *call) {
    long result;
    do result = wf_syscall_interruptible(call, &(uint32_t){0});
    while (result == -WF_ERESTARTSYS || result == -WF_ERESTARTNOINTR);
    return result;
}

/* Makes a clone, clone3, fork or vfork call. The child runs entry(argument) on `stack`, whatever
 * stack the call names, and must not return. */
long wf_syscall_clone(const struct wf_call *call, void *stack, void (*entry)(void *),
                      void *argument);

long wf_syscall_clone_for_program(const struct wf_call *call, void *stack, void (*entry)(void *),
                                  void *argument);

/* The addresses from which the kernel sees the program's calls come. */
extern __attribute__((visibility("hidden"))) const char wf_syscall_window_end[],
    wf_program_clone_site[];

/* rt_sigreturn from the kernel-format context at `ucontext`. */
_Noreturn void wf_syscall_sigreturn(void *ucontext);

/* The sa_restorer of weft's own handlers. */
void wf_signal_restorer(void);

#endif
