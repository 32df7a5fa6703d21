/* For the cases that look at their own mappings. */
#ifndef MAPS_H
#define MAPS_H
#include "case.h"

struct mapping {
    char *start, *end;
    char rights[5];
    int is_special; /* the kernel's own, such as [vvar] */
    int is_locked;
    long resident_kib;
};

/* Reads /proc/self/smaps without allocating. Returns the number of mappings. */
static inline int read_mappings(struct mapping *all, int room) {
    static char text[8192];
    int fd = open("/proc/self/smaps", O_RDONLY), count = 0;
    MUST(fd);
    for (long kept = 0, got; (got = read(fd, text + kept, sizeof text - kept)) > 0;) {
        char *line = text, *limit = text + kept + got;
        for (char *end; (end = memchr(line, '\n', limit - line)); line = end + 1) {
            struct mapping next = {0};
            *end = 0;
            if (sscanf(line, "%p-%p %4s", (void **)&next.start, (void **)&next.end, next.rights) ==
                3) {
                CHECK(count < room, "more than %d mappings", room);
                next.is_special = strstr(line, " [v") != NULL;
                all[count++] = next;
            } else if (!strncmp(line, "Rss:", 4)) {
                all[count - 1].resident_kib = atol(line + 4);
            } else if (!strncmp(line, "VmFlags:", 8)) {
                all[count - 1].is_locked = strstr(line, " lo") != NULL;
            }
        }
        kept = limit - line;
        memmove(text, line, kept);
    }
    close(fd);
    return count;
}

static inline struct mapping mapping_of(const void *address) {
    static struct mapping all[2000];
    for (int i = read_mappings(all, COUNT(all)); i--;)
        if ((char *)address >= all[i].start && (char *)address < all[i].end) return all[i];
    FAIL("%p is not mapped", address);
}

/* A figure of the process such as "\nVmRSS:". */
static inline long memory_kib(const char *key) {
    return status_field("/proc/self/status", key);
}

static inline pthread_t start_with_stack(size_t size, void *(*fn)(void *), long arg) {
    pthread_attr_t attr;
    OK(pthread_attr_init(&attr));
    OK(pthread_attr_setstacksize(&attr, size));
    return start_with(&attr, fn, arg);
}
#endif
