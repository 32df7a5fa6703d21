/* A default rwlock passes straight to the other kind of waiter when it is unlocked. A thread that
 * takes it in a loop so starves nobody. */
#include "sockets.h"

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_int may_leave;

static long take(long writes) {
    return writes ? pthread_rwlock_wrlock(&lock) : pthread_rwlock_rdlock(&lock);
}

static long hold(long writes) {
    OK(take(writes));
    AWAIT(may_leave, "the main thread never finished");
    return pthread_rwlock_unlock(&lock);
}

int main(void) {
    for (int writes = 0; writes < 2; writes++) {
        struct call other;
        may_leave = 0;
        OK(take(writes));
        block_in(&other, hold, !writes);
        OK(pthread_rwlock_unlock(&lock));
        GIVES(writes ? pthread_rwlock_trywrlock(&lock) : pthread_rwlock_tryrdlock(&lock), EBUSY);
        may_leave = 1;
        OK(RESULT(&other));
    }
    return pass();
}
