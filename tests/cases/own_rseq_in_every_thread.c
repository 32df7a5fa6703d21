/* A library that asks dlsym whether glibc has registered an rseq area, and registers its own if
 * not, ends up with a working one in every thread. An area is left alone once its thread has ended.
 */
#include "case.h"
#include <dlfcn.h>
#include <linux/rseq.h>

enum { THREADS = 8, SIGNATURE = 0x53053053 };
static const unsigned *announced_size;
static const long *announced_offset;
static int uses_glibcs;
static struct rseq areas[THREADS + 1];

static void *enrol(void *index) {
    volatile struct rseq *area = &areas[(long)index];
    if (uses_glibcs)
        area = (void *)((char *)__builtin_thread_pointer() + *announced_offset);
    else if (syscall(SYS_rseq, area, sizeof *area, 0, SIGNATURE))
        (long)index == THREADS ? skip("no rseq") : FAIL("a later thread could not register: %m");

    AWAIT((int)area->cpu_id >= 0, "the kernel does not keep the area");
    return NULL;
}

int main(int argc, char **argv) {
    announced_size = dlsym(RTLD_DEFAULT, "__rseq_size");
    announced_offset = dlsym(RTLD_DEFAULT, "__rseq_offset");
    uses_glibcs = announced_size && *announced_size;
    for (int i = 0; i <= THREADS; i++) areas[i].cpu_id = -1;
    enrol((void *)THREADS);
    pthread_t threads[THREADS];
    start_all(threads, THREADS, enrol);
    join_all(threads, THREADS);

    memset(areas, 0xff, THREADS * sizeof *areas);
    nap(10);
    for (int i = 0; i < THREADS; i++) GIVES((int)areas[i].cpu_id, -1);
    if (argc > 1) return pass();
    MUST(setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1));
    MUST(execl("/proc/self/exe", argv[0], "again", NULL));
}
