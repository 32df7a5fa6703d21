/* An inline system call that blocks, and the busy loop after it, leave the 128
 * bytes below the stack pointer, the argument registers and xmm0-15 untouched. */
#include "case.h"
#ifdef __x86_64__

enum { N = 6 };
struct state {
    long red[16], xmm[32], args[4];
};

#define EACH ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
/* Loads in, makes system call nr with (arg, 0), counts down, and stores into out. */
long hold(const struct state *in, struct state *out, long nr, void *arg);
__asm__(
    ".pushsection .text\n"
    "hold: push %rbx; mov %rsi, %rbx; mov %rdx, %rax\n" EACH
    "mov \\i*8(%rdi), %r11; mov %r11, \\i*8-128(%rsp); movdqu 128+\\i*16(%rdi), %xmm\\i\n .endr\n"
    "mov 384(%rdi), %rdx; mov 392(%rdi), %r8; mov 400(%rdi), %r9; mov 408(%rdi), %r10\n"
    "mov %rcx, %rdi; xor %esi, %esi; syscall\n"
    "mov $30000000, %ecx; 1: dec %ecx; jnz 1b\n" EACH
    "mov \\i*8-128(%rsp), %r11; mov %r11, \\i*8(%rbx); movdqu %xmm\\i, 128+\\i*16(%rbx)\n .endr\n"
    "mov %rdx, 384(%rbx); mov %r8, 392(%rbx); mov %r9, 400(%rbx); mov %r10, 408(%rbx)\n"
    "pop %rbx; ret\n"
    ".popsection");

static void *worker(void *arg) {
    unsigned seed = (long)arg + 1;
    for (int round = 0; round < 4; round++) {
        struct timespec delay = {0, 2000000};
        struct state in, out;
        for (size_t i = 0; i < sizeof in; i++) ((char *)&in)[i] = rand_r(&seed);
        long result = hold(&in, &out, round % 2 ? SYS_sched_yield : SYS_nanosleep, &delay);
        CHECK(result == 0, "the system call returned %ld", result);
        CHECK(!memcmp(in.red, out.red, sizeof in.red), "the red zone was overwritten");
        CHECK(!memcmp(in.xmm, out.xmm, sizeof in.xmm), "an xmm register changed");
        CHECK(!memcmp(in.args, out.args, sizeof in.args), "rdx, r8, r9 or r10 changed");
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    start_all(t, N, worker);
    join_all(t, N);
    return pass();
}
#else
int main(void) {
    skip("needs x86-64");
}
#endif
