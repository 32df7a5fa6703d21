/* A default rwlock admits readers past a waiting writer; one that prefers writers does not.
 * Both report deadlock to their writer, and let readers in once a waiting writer times out. */
#include "case.h"

static pthread_rwlock_t lock;
static atomic_int written;

static void *writer(void *arg) {
    OK(pthread_rwlock_wrlock(&lock));
    written = 1;
    GIVES(pthread_rwlock_wrlock(&lock), EDEADLK);
    GIVES(pthread_rwlock_rdlock(&lock), EDEADLK);
    OK(pthread_rwlock_unlock(&lock));
    return NULL;
}

static void *impatient_writer(void *arg) {
    struct timespec limit = after(CLOCK_MONOTONIC, 50);
    GIVES(pthread_rwlock_trywrlock(&lock), EBUSY);
    GIVES(pthread_rwlock_clockwrlock(&lock, CLOCK_MONOTONIC, &limit), ETIMEDOUT);
    return NULL;
}

static void *reader(void *ms) {
    struct timespec limit = after(CLOCK_REALTIME, (long)ms);
    long error = pthread_rwlock_timedrdlock(&lock, &limit);
    if (!error) OK(pthread_rwlock_unlock(&lock));
    return (void *)error;
}
static int read_within(long ms) {
    return (long)join(start(reader, ms));
}

static void check(int kind) {
    pthread_rwlockattr_t attr;
    OK(pthread_rwlockattr_init(&attr));
    OK(pthread_rwlockattr_setkind_np(&attr, kind));
    OK(pthread_rwlock_init(&lock, &attr));
    written = 0;
    OK(pthread_rwlock_rdlock(&lock));

    pthread_t t = start(impatient_writer, 0);
    nap(10);
    OK(read_within(10000));
    join(t);

    t = start(writer, 0);
    if (kind == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP) {
        AWAIT(read_within(10) == ETIMEDOUT, "readers pass a waiting writer");
    } else {
        nap(50);
        OK(read_within(10000));
        OK(pthread_rwlock_rdlock(&lock));
        OK(pthread_rwlock_unlock(&lock));
    }
    CHECK(!written, "a writer entered beside a reader");
    OK(pthread_rwlock_unlock(&lock));
    join(t);
    OK(pthread_rwlock_destroy(&lock));
}

int main(void) {
    check(PTHREAD_RWLOCK_PREFER_READER_NP);
    check(PTHREAD_RWLOCK_PREFER_WRITER_NP); /* glibc treats it as the default */
    check(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    return pass();
}
