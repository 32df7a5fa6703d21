/* Many threads that do nothing but allocate, free each other's blocks and print
 * to one stream can be preempted anywhere without deadlock, damage or lost lines. */
#include "case.h"

enum { N = 24, SLOTS = 64 };
static _Atomic(unsigned char *) slots[SLOTS];
static long printed[N], seen[N];
static double deadline;
static FILE *out;

static size_t size_for(int tag) {
    return 8 + (size_t)tag * tag / 8;
}

static void *worker(void *arg) {
    long id = (long)arg;
    unsigned seed = id;
    for (long i = 0; i < 500 || now() < deadline; i++) {
        int tag = rand_r(&seed) % 256;
        unsigned char *p = realloc(malloc(16), size_for(tag));
        CHECK(p, "out of memory");
        memset(p, tag, size_for(tag));
        p = atomic_exchange(&slots[rand_r(&seed) % SLOTS], p);
        if (p) CHECK(!memcmp(p, p + 1, size_for(p[0]) - 1), "a block was overwritten");
        free(p);
        if (i % 8 == 0) fprintf(out, "%ld %ld %.1f\n", id, printed[id]++, id + 0.5);
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    long id, number;
    double half;
    CHECK((out = tmpfile()), "tmpfile: %m");
    deadline = now() + 0.4;
    start_all(t, N, worker);
    join_all(t, N);
    rewind(out);
    while (fscanf(out, "%ld %ld %lf", &id, &number, &half) == 3)
        CHECK(id >= 0 && id < N && number == seen[id]++ && half == id + 0.5, "a line is garbled");
    for (int i = 0; i < N; i++)
        CHECK(seen[i] == printed[i], "thread %d printed %ld lines, %ld arrived", i, printed[i],
              seen[i]);
    return pass();
}
