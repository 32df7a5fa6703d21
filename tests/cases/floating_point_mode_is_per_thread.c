/* A thread inherits its rounding mode, and then keeps it and its exception flags across blocking,
 * yielding and preemption, in both the SSE and the x87 unit. */
#include "case.h"
#include <fenv.h>
#include <xmmintrin.h>

enum { N = 8, ROUNDS = 12, X87_TO_SSE_SHIFT = 3 };
static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
static pthread_barrier_t barrier;

static void *expect_mode(void *mode) {
    CHECK(fegetround() == (long)mode && _MM_GET_ROUNDING_MODE() == (long)mode << X87_TO_SSE_SHIFT,
          "the rounding mode changed");
    return NULL;
}

static void *keeper(void *i) {
    long mode = modes[(long)i % COUNT(modes)];
    int flags = (long)i % 3 == 0 ? 0 : (long)i % 3 == 1 ? FE_DIVBYZERO : FE_OVERFLOW;
    OK(fesetround(mode));
    OK(feclearexcept(FE_ALL_EXCEPT));
    OK(feraiseexcept(flags)); /* glibc raises the first in the SSE unit, the second in the x87 */
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 4 == 0) pthread_barrier_wait(&barrier);
        if (round % 4 == 1) nap(1);
        if (round % 4 == 2) sched_yield();
        if (round % 4 == 3) spin(15);
        expect_mode((void *)mode);
        GIVES(fetestexcept(FE_DIVBYZERO | FE_OVERFLOW), flags);
    }
    join(start(expect_mode, mode));
    return NULL;
}

int main(void) {
    pthread_t t[N];
    OK(pthread_barrier_init(&barrier, NULL, N));
    start_all(t, N, keeper);
    join_all(t, N);
    expect_mode((void *)FE_TONEAREST);
    return pass();
}
