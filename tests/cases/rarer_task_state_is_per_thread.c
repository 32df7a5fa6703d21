/* A thread's own keyring, and its wish that rdtsc should fault, stay with it and reach no other.
 * Its memory policy passes to its children, which are ordinary threads again once it is undone. */
#include "case.h"

#include <linux/keyctl.h>
#include <linux/mempolicy.h>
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

static void *expect_policy(void *wanted) {
    int mode;
    MUST(syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0));
    CHECK(mode == (long)wanted, "the memory policy is %d", mode);
    return NULL;
}

static void *wait_in_default_policy(void *unused) {
    expect_policy((void *)MPOL_DEFAULT);
    pthread_barrier_wait(&round_end);
    return unused;
}

static void *try_a_memory_policy(void *unused) {
    pthread_t threads[THREADS - 1];
    if (syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0)) return unused;
    join(start(expect_policy, MPOL_LOCAL));
    MUST(syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0));
    start_all(threads, COUNT(threads), wait_in_default_policy);
    expect_few_kernel_threads();
    pthread_barrier_wait(&round_end);
    join_all(threads, COUNT(threads));
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    handle(SIGSEGV, on_fault, 0);
    OK(pthread_barrier_init(&round_end, NULL, THREADS));
    start_all(threads, THREADS, change_or_watch);
    join_all(threads, THREADS);
    join(start(try_a_memory_policy, 0));
    return pass();
}
