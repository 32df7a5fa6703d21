/* Under weft, more threads fit than vm.max_map_count has room for natively. All of them keep their
 * guards, and the program can still map memory. */
#include "maps.h"

#include <sys/mman.h>

enum { STACK = 16 << 10, USUAL_LIMIT = 65530, NATIVELY = 200, OWN_MAPPINGS = 10000, PAGE = 4096 };
static char *lows[USUAL_LIMIT / 2 + 2000];
static sem_t started;

static void *stay(void *index) {
    lows[(long)index] = (char *)(((unsigned long)pthread_self() | (PAGE - 1)) + 1 - STACK);
    MUST(sem_post(&started));
    pause();
    return NULL;
}

static void map_pages(int count) {
    for (int i = 0; i < count; i++)
        CHECK(mmap(NULL, PAGE, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                  MAP_FAILED,
              "mmap: %m");
}

int main(void) {
    char *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (madvise(page, PAGE, 102 /* MADV_GUARD_INSTALL */)) skip("the kernel has no guard regions");
    int count = under_weft() ? COUNT(lows) : NATIVELY, ends[2];
    map_pages(OWN_MAPPINGS);
    for (int i = 0; i < count; i++) start_with_stack(STACK, stay, i);
    for (int i = 0; i < count; i++) MUST(sem_wait(&started));
    map_pages(OWN_MAPPINGS);
    MUST(pipe(ends));
    for (int i = 0; i < count; i++) FAILS(write(ends[1], lows[i] - 1, 1), EFAULT);
    for (int i = 0; i < count; i++) MUST(write(ends[1], lows[i], 1));
    return pass();
}
