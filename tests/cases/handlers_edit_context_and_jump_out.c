/* A handler may change the registers and the mask that its thread resumes with, or leave a
 * blocked call by siglongjmp. sa_mask, SA_NODEFER and SA_RESETHAND act as natively. */
#include "case.h"
#include <setjmp.h>

enum { N = 4, ROUNDS = 200, JUMPS = 20, UD2_BYTES = 2 };
static __thread sigjmp_buf escape;
static atomic_int waits;
static volatile unsigned long mask_in_handler;

static void emulate(int sig, siginfo_t *info, void *context) {
    ucontext_t *uc = context;
    greg_t *regs = uc->uc_mcontext.gregs;
    CHECK(info->si_addr == (void *)regs[REG_RIP], "the fault's address is not the context's");
    sched_yield();
    regs[REG_RIP] += UD2_BYTES;
    regs[REG_RAX] *= 2;
    sigaddset(&uc->uc_sigmask, SIGUSR2);
}

static void *fault(void *arg) {
    for (long i = 0; i < ROUNDS; i++) {
        long value = i;
        __asm__ volatile("ud2" : "+a"(value) : : "memory");
        CHECK(value == 2 * i && blocked() == BIT(SIGUSR2), "the handler's changes were lost");
        mask(SIG_SETMASK, 0);
    }
    return NULL;
}

static void jump(int sig) {
    siglongjmp(escape, 1);
}
static void *jumper(void *fd) {
    char byte;
    sigsetjmp(escape, 1);
    CHECK(blocked() == 0, "siglongjmp did not restore the mask");
    waits++;
    GIVES(read((long)fd, &byte, 1), 1);
    return NULL;
}

static void record_mask(int sig) {
    mask_in_handler = blocked();
}
static void *check_flags(void *arg) {
    struct sigaction action = {.sa_handler = record_mask, .sa_mask = set_of(SIGHUP)};
    MUST(sigaction(SIGUSR1, &action, NULL));
    OK(raise(SIGUSR1));
    CHECK(mask_in_handler == (BIT(SIGUSR1) | BIT(SIGHUP)), "the mask was %#lx", mask_in_handler);
    handle(SIGUSR1, record_mask, SA_NODEFER | SA_RESETHAND);
    OK(raise(SIGUSR1));
    MUST(sigaction(SIGUSR1, NULL, &action));
    CHECK(mask_in_handler == 0 && action.sa_handler == SIG_DFL, "a flag was ignored");
    return NULL;
}

int main(void) {
    pthread_t t[N];
    int ends[2];
    handle_info(SIGILL, emulate, 0);
    start_all(t, N, fault);
    join_all(t, N);

    MUST(pipe(ends));
    handle(SIGUSR1, jump, SA_RESTART);
    t[0] = start(jumper, ends[0]);
    for (int i = 1; i <= JUMPS + 1; i++) {
        AWAIT(waits == i, "the thread did not jump");
        if (i <= JUMPS) OK(pthread_kill(t[0], SIGUSR1));
    }
    MUST(write(ends[1], "x", 1));
    join(t[0]);
    join(start(check_flags, 0));
    return pass();
}
