/* A thread's own keyring, and its wish that rdtsc should fault, stay with it and reach no other. */
#include "case.h"

#include <linux/keyctl.h>
#include <setjmp.h>
#include <sys/prctl.h>

enum { THREADS = 8, ROUNDS = 20 };

static __thread sigjmp_buf recovery;
static pthread_barrier_t round_end;

static void on_fault(int sig) {
    siglongjmp(recovery, sig);
}

static int rdtsc_faults(void) {
    if (sigsetjmp(recovery, 1)) return 1;
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
    return 0;
}

static long own_key(void) {
    return syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_THREAD_KEYRING, "user", "mine", 0);
}

static void *change_or_watch(void *index) {
    int forbids = (long)index % 4 == 0;
    long key = -1; /* it stays so where keys are not allowed */
    if (forbids) MUST(prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    if ((long)index % 4 == 1)
        key = syscall(SYS_add_key, "user", "mine", "x", 1, KEY_SPEC_THREAD_KEYRING);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&round_end);
        nap(1);
        CHECK(rdtsc_faults() == forbids, "rdtsc %s", forbids ? "worked" : "faulted");
        CHECK(own_key() == key, "found key %ld, not %ld", own_key(), key);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    handle(SIGSEGV, on_fault, 0);
    OK(pthread_barrier_init(&round_end, NULL, THREADS));
    start_all(threads, THREADS, change_or_watch);
    join_all(threads, THREADS);
    return pass();
}
