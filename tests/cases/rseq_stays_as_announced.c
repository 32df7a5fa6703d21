/* A program that has seen glibc announce restartable sequences can count on them in every thread:
 * the area names the CPU, and a sequence that a signal interrupts is restarted. */
#include "case.h"
#include <sys/rseq.h>

enum { THREADS = 4 };

static volatile struct rseq *own_area(void) {
    return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

/* Spins inside a sequence, which so ends only by being aborted. */
static void await_abort(void) {
    __asm__ volatile(".pushsection .data\n.balign 32\n"
                     "1: .long 0, 0\n.quad 2f, 3f - 2f, 4f\n"
                     ".popsection\n"
                     "lea 1b(%%rip), %%rax\nmov %%rax, %0\n"
                     "2: jmp 2b\n"
                     "3: .long %c1\n"
                     "4:"
                     : "=m"(own_area()->rseq_cs)
                     : "i"(RSEQ_SIG)
                     : "rax", "memory");
}

static atomic_int aborted;

static void *use_area(void *unused) {
    CHECK(__rseq_size && (int)own_area()->cpu_id >= 0, "__rseq_size is %u, but cpu_id is %d",
          __rseq_size, (int)own_area()->cpu_id);
    await_abort();
    for (aborted++; aborted < THREADS;) nap(1);
    return unused;
}

static void do_nothing(int signal) {}

int main(void) {
    if (!__rseq_size || (int)own_area()->cpu_id < 0) skip("no rseq");
    pthread_t threads[THREADS];
    handle(SIGUSR1, do_nothing, 0);
    start_all(threads, THREADS, use_area);
    for (int i = 0; aborted < THREADS; i++, nap(1)) pthread_kill(threads[i % THREADS], SIGUSR1);
    join_all(threads, THREADS);
    CHECK((int)own_area()->cpu_id >= 0, "the main thread has lost its area");
    return pass();
}
