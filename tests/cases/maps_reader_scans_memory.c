/* Every page that /proc/self/maps lists as readable can be read, as a conservative collector or a
 * leak checker expects, and each thread's stack is a mapping there, with its guard below. */
#include "maps.h"

enum { THREADS = 40, PAGE = 4096 };
static sem_t started, released;

static void *stay(void *unused) {
    MUST(sem_post(&started));
    MUST(sem_wait(&released));
    return NULL;
}

static void expect_own_mapping(pthread_t thread) {
    pthread_attr_t attr;
    char *low;
    size_t size;
    OK(pthread_getattr_np(thread, &attr));
    OK(pthread_attr_getstack(&attr, (void **)&low, &size));
    OK(pthread_attr_destroy(&attr));
    struct mapping stack = mapping_of(low);
    CHECK(stack.start == low && !strcmp(mapping_of(low - 1).rights, "---p"), "no guard is listed");
    /* The kernel may join it with a small neighbour, such as libc's data. */
    CHECK(stack.end < low + size + (1 << 20), "a stack of %zu bytes is listed with %td", size,
          stack.end - low);
}

/* write reports a bad page, where reading it would raise a signal. */
static void expect_readable(void) {
    static struct mapping all[2000];
    int ends[2];
    MUST(pipe(ends));
    for (int i = read_mappings(all, COUNT(all)); i--;) {
        if (all[i].rights[0] != 'r' || all[i].is_special) continue;
        for (char *page = all[i].start; page < all[i].end; page += PAGE) {
            CHECK(write(ends[1], page, 1) == 1, "%p of %s mapping %p-%p: %m", page, all[i].rights,
                  all[i].start, all[i].end);
            MUST(read(ends[0], &(char){0}, 1));
        }
    }
}

/* glibc unmaps at once the stacks that it does not cache, so none can go during a later scan. */
static void expect_freed_stacks_unlisted(void) {
    pthread_t threads[THREADS];
    int listed = 0;
    for (int i = 0; i < THREADS; i++) threads[i] = start_with_stack(8 << 20, identity, 0);
    join_all(threads, THREADS);
    static struct mapping all[2000];
    for (int i = read_mappings(all, COUNT(all)); i--;)
        for (int t = 0; t < THREADS && all[i].rights[0] == 'r'; t++)
            listed += (char *)threads[t] >= all[i].start && (char *)threads[t] < all[i].end;
    CHECK(listed < THREADS / 2, "%d freed stacks are listed as readable", listed);
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        threads[i] = start_with_stack(i % 4 ? 64 << 10 : 2 << 20, stay, 0);
        MUST(sem_wait(&started));
    }
    for (int i = 0; i < THREADS; i++) expect_own_mapping(threads[i]);
    expect_readable();
    for (int i = 0; i < THREADS; i++) MUST(sem_post(&released));
    join_all(threads, THREADS);
    expect_freed_stacks_unlisted();
    return pass();
}
