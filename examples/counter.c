/* usage: counter race|atomic|mutex
 *
 * Two Gs each add 1 to a counter 2,000 times, and yield between reading and writing it. Without
 * protection they overwrite each other's updates. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

enum { ADDITIONS = 2000 };

static atomic_int counter;
static weft_mutex mutex;

static void add_racily(void) {
    int value = counter;
    weft_yield();
    counter = value + 1;
}

static void add_atomically(void) {
    int value = counter;
    weft_yield();
    while (!atomic_compare_exchange_weak(&counter, &value, value + 1)) continue;
}

static void add_under_mutex(void) {
    weft_mutex_lock(&mutex);
    add_racily();
    weft_mutex_unlock(&mutex);
}

static void (*add)(void);

static void count(void *unused) {
    (void)unused;
    for (int i = 0; i < ADDITIONS; i++) add();
}

int main(int argc, char **argv) {
    const char *mode = argc == 2 ? argv[1] : "";
    if (strcmp(mode, "race") == 0) add = add_racily;
    if (strcmp(mode, "atomic") == 0) add = add_atomically;
    if (strcmp(mode, "mutex") == 0) add = add_under_mutex;
    if (!add) {
        fprintf(stderr, "usage: counter race|atomic|mutex\n");
        return 2;
    }
    weft_waitgroup group = {0};
    for (int i = 0; i < 2; i++)
        if (weft_waitgroup_go(&group, count, NULL)) return 1;
    weft_waitgroup_wait(&group);
    printf("%d\n", counter);
    return 0;
}
