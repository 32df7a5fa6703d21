/* A system call leaves the direction, nested-task, alignment and trap flags as they were, even at
 * a site that has been used often. A thread that single-steps itself gets through it. */
#include "case.h"

enum { TRAP = 0x100, DIRECTION = 0x400, NESTED_TASK = 0x4000, ALIGNMENT = 0x40000, ROUNDS = 50 };

static __thread volatile long steps;

static void on_step(int sig) {
    steps++;
}

/* Returns the flags after a sched_yield with `extra` set. */
static __attribute__((noinline)) long yield_with(long extra) {
    long flags;
    __asm__ volatile("sub $128, %%rsp; pushf; pushf; or %1, (%%rsp); popf; mov %2, %%eax; syscall;"
                     "pushf; pop %0; popf; add $128, %%rsp"
                     : "=&r"(flags)
                     : "r"(extra), "i"(SYS_sched_yield)
                     : "rax", "rcx", "r11", "memory");
    return flags;
}

static void *try_each(void *unused) {
    const long choices[] = {0, DIRECTION, NESTED_TASK, ALIGNMENT, TRAP, TRAP | NESTED_TASK};
    for (int i = 0; i < ROUNDS * COUNT(choices); i++) {
        long extra = choices[i % COUNT(choices)];
        steps = 0;
        long kept = yield_with(extra) & (TRAP | DIRECTION | NESTED_TASK | ALIGNMENT);
        CHECK(kept == extra, "flags %#lx became %#lx", extra, kept);
        CHECK(!steps == !(extra & TRAP), "%ld steps with flags %#lx", steps, extra);
    }
    return unused;
}

int main(void) {
    pthread_t threads[4];
    handle(SIGTRAP, on_step, 0);
    start_all(threads, COUNT(threads), try_each);
    join_all(threads, COUNT(threads));
    return pass();
}
