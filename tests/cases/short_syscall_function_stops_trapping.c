/* A function like Go's Syscall6, with no unwind table and no long instruction, gives the right
 * results while many threads call it, and under weft soon stops trapping. Without membarrier no
 * code can be changed safely, so there it must go on trapping. */
#include "case.h"
#include <dlfcn.h>
#include <linux/membarrier.h>

enum { N = 4, CALLS = 20000 };

long bare_syscall(long nr);
__asm__(".pushsection .text\n"
        ".fill 64, 1, 0xcc\n"
        "bare_syscall: mov %rdi, %rax\n"
        "syscall\n"
        "ret\n"
        ".fill 26, 1, 0xcc\n"
        ".popsection");

static void *caller(void *arg) {
    long own = gettid();
    for (int i = 0; i < CALLS; i++) CHECK(bare_syscall(SYS_gettid) == own, "a wrong result");
    return arg;
}

int main(void) {
    pthread_t t[N];
    start_all(t, N, caller);
    join_all(t, N);
    long (*counter)(const char *) = (long (*)(const char *))dlsym(RTLD_DEFAULT, "weft_counter");
    if (!counter) return pass();
    int can_rewrite = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) > 0;
    long before = counter("traps");
    caller(NULL);
    long trapped = counter("traps") - before;
    CHECK(can_rewrite ? trapped < 10 : trapped >= CALLS, "%ld calls trapped", trapped);
    return pass();
}
