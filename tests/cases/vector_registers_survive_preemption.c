/* A thread preempted in the middle of a loop finds its x87, AVX and (where the
 * processor has them) AVX-512 registers exactly as it left them. */
#include "case.h"
#ifdef __x86_64__

enum { N = 6 };
struct state {
    unsigned char vector[32][64];
    double x87;
    unsigned short k1;
};

#define LOW "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define ALL LOW ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define LOOP "fldl 2048(%rdi); mov $60000000, %ecx; 1: dec %ecx; jnz 1b; fstpl 2048(%rsi)\n"
/* Each loads the registers from in, counts down for a while, and stores them in out. */
void hold_avx(const struct state *in, struct state *out);
void hold_avx512(const struct state *in, struct state *out);
__asm__(".pushsection .text\n"
        "hold_avx:\n"
        ".irp r," LOW "\n vmovdqu \\r*64(%rdi), %ymm\\r\n .endr\n" LOOP ".irp r," LOW
        "\n vmovdqu %ymm\\r, \\r*64(%rsi)\n .endr\n"
        "vzeroupper; ret\n"
        "hold_avx512: kmovw 2056(%rdi), %k1\n"
        ".irp r," ALL "\n vmovdqu64 \\r*64(%rdi), %zmm\\r\n .endr\n" LOOP ".irp r," ALL
        "\n vmovdqu64 %zmm\\r, \\r*64(%rsi)\n .endr\n"
        "kmovw %k1, 2056(%rsi); vzeroupper; ret\n"
        ".popsection");

static void *worker(void *arg) {
    unsigned seed = (long)arg + 1;
    for (int round = 0; round < 2; round++) {
        int wide = round && __builtin_cpu_supports("avx512f");
        struct state in = {.x87 = rand_r(&seed), .k1 = rand_r(&seed)}, out;
        for (int i = 0; i < 32 * 64; i++) in.vector[i / 64][i % 64] = rand_r(&seed);
        (wide ? hold_avx512 : hold_avx)(&in, &out);
        for (int r = 0; r < (wide ? 32 : 16); r++)
            CHECK(!memcmp(in.vector[r], out.vector[r], wide ? 64 : 32), "%cmm%d changed",
                  "yz"[wide], r);
        CHECK(in.x87 == out.x87, "the x87 stack changed");
        CHECK(!wide || in.k1 == out.k1, "k1 changed");
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    if (!__builtin_cpu_supports("avx")) skip("needs AVX");
    start_all(t, N, worker);
    join_all(t, N);
    return pass();
}
#else
int main(void) {
    skip("needs x86-64");
}
#endif
