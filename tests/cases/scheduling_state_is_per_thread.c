/* Affinity, niceness and scheduling policy belong to one thread, whether it sets them itself or
 * another does. Its children inherit them, and no other thread ever has them. */
#include "case.h"
#include <sys/resource.h>

enum { N = 3 };
enum property { AFFINITY, NICENESS, POLICY, PROPERTIES };
static int usual[PROPERTIES], special[PROPERTIES], one_cpu;
static enum property property;
static atomic_int done, subject_tid, changed;

/* Affinity is summed up as the number of CPUs. */
static int get(pid_t tid) {
    cpu_set_t set;
    if (property == NICENESS) return getpriority(PRIO_PROCESS, tid);
    if (property == POLICY) return sched_getscheduler(tid);
    MUST(sched_getaffinity(tid, sizeof set, &set));
    return CPU_COUNT(&set);
}
static void change(pid_t tid) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(one_cpu, &set);
    if (property == AFFINITY) MUST(sched_setaffinity(tid, sizeof set, &set));
    if (property == NICENESS) MUST(setpriority(PRIO_PROCESS, tid, special[NICENESS]));
    if (property == POLICY) MUST(sched_setscheduler(tid, SCHED_BATCH, &(struct sched_param){0}));
}

static void keep(int expected) {
    for (int i = 0; i < 6; i++) {
        CHECK(get(0) == expected && get(gettid()) == expected, "property %d is %d, not %d",
              property, get(0), expected);
        if (property == AFFINITY && expected == 1) GIVES(sched_getcpu(), one_cpu);
        i % 2 ? nap(1) : spin(2);
    }
}
static void *bystander(void *arg) {
    do keep(usual[property]);
    while (!done);
    return NULL;
}
static void forked_heir(long arg) {
    keep(special[property]);
}
static void *heir(void *arg) {
    keep(special[property]);
    return NULL;
}

static void *subject(void *by_itself) {
    if (by_itself) change(0);
    subject_tid = gettid();
    AWAIT(changed, "the main thread is stuck");
    keep(special[property]);
    join(start(heir, 0));
    GIVES(reap(fork_to(forked_heir, 0)), 0);
    return NULL;
}

int main(void) {
    one_cpu = sched_getcpu();
    for (property = 0; property < PROPERTIES; property++) usual[property] = get(0);
    special[AFFINITY] = 1;
    special[NICENESS] = usual[NICENESS] < 19 ? usual[NICENESS] + 1 : 19;
    special[POLICY] = SCHED_BATCH;
    for (int round = 0; round < 2 * PROPERTIES; round++) {
        pthread_t t[N];
        int by_itself = round % 2;
        property = round / 2;
        done = subject_tid = changed = 0;
        start_all(t, N, bystander);
        pthread_t changer = start(subject, by_itself);
        AWAIT(subject_tid, "the thread did not start");
        if (!by_itself) change(subject_tid);
        GIVES(get(subject_tid), special[property]);
        changed = 1;
        join(changer);
        done = 1;
        join_all(t, N);
        join(start(bystander, 0));
        keep(usual[property]);
    }
    return pass();
}
