/* A G that gets a kept thread does not get the stack pages of the G before it. */
#include "expect.h"

enum { ROUNDS = 60, DEPTH = 2 << 20, PAGE = 4096 };
static weft_waitgroup group;

static void deep(void *unused) {
    volatile char frame[DEPTH];
    for (size_t i = 0; i < sizeof frame; i += PAGE) frame[i] = 1;
    (void)unused;
}

static void nothing(void *unused) {
    (void)unused;
}

static void shallow(void *unused) {
    (void)unused;
    weft_sleep(1000 * WEFT_SECOND);
}

static long resident_pages(void) {
    long size, resident;
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fscanf(file, "%ld %ld", &size, &resident) == 2);
    fclose(file);
    return resident;
}

int main(void) {
    long before = resident_pages();
    for (int i = 0; i < ROUNDS; i++) {
        for (long reuses = weft_counter("reuses"); weft_counter("reuses") == reuses;) {
            spawn(&group, nothing, NULL);
            weft_waitgroup_wait(&group);
        }
        spawn(&group, deep, NULL);
        weft_waitgroup_wait(&group);
        EXPECT(weft_go(shallow, NULL) == 0);
    }
    EXPECT((resident_pages() - before) * PAGE < 8L * DEPTH);
    return 0;
}
