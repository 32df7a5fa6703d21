/* Each thread keeps its own alternate signal stack. Overflowing the thread's stack runs
 * the SIGSEGV handler there, and siglongjmp out of it lets the thread do it all again. */
#include "case.h"
#include <setjmp.h>

enum { N = 6, ALT = 128 << 10 };
static __thread sigjmp_buf escape;
static __thread char *alt;

static void on_fault(int sig) {
    char here;
    stack_t ss;
    CHECK(&here > alt && &here < alt + ALT, "the handler is not on this thread's alternate stack");
    nap(1);
    CHECK(sigaltstack(NULL, &ss) == 0 && ss.ss_flags & SS_ONSTACK, "SS_ONSTACK is not reported");
    siglongjmp(escape, 1);
}

static long dive(long depth) {
    volatile char frame[512];
    frame[0] = depth;
    return depth < 0 ? 0 : dive(depth + 1) + frame[0];
}

static void *worker(void *arg) {
    stack_t ss;
    CHECK(sigaltstack(NULL, &ss) == 0 && ss.ss_flags == SS_DISABLE,
          "a new thread has an alternate stack");
    alt = malloc(ALT);
    MUST(sigaltstack(&(stack_t){.ss_sp = alt, .ss_size = ALT}, NULL));
    for (volatile int round = 0; round < 3; round++) {
        nap(2);
        CHECK(sigaltstack(NULL, &ss) == 0 && ss.ss_sp == alt && !ss.ss_flags,
              "the alternate stack changed");
        if (!sigsetjmp(escape, 1)) FAIL("the recursion ended with %ld", dive(0));
        CHECK(!(blocked() & BIT(SIGSEGV)), "siglongjmp left SIGSEGV blocked");
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    pthread_attr_t attr;
    handle(SIGSEGV, on_fault, SA_ONSTACK);
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 256 << 10);
    for (int i = 0; i < N; i++) t[i] = start_with(&attr, worker, 0);
    join_all(t, N);
    return pass();
}
