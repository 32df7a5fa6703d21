/* Threads go on sleeping and being preempted where the vDSO has to ask the kernel for the time, as
 * with the hpet clock source: from the start, or from some moment on. The case rewrites its own
 * vDSO to do so. */
#include "case.h"
#include <dlfcn.h>

enum { THREADS = 6 };
static atomic_int arrivals;

static void make_clock_fall_back(void) {
    static const unsigned char ask_kernel[] = {0xb8, SYS_clock_gettime, 0, 0, 0, 0x0f, 0x05, 0xc3};
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *function = vdso ? dlsym(vdso, "__vdso_clock_gettime") : NULL;
    int memory = open("/proc/self/mem", O_WRONLY);
    if (!function || pwrite(memory, ask_kernel, sizeof ask_kernel, (off_t)function) < 0)
        skip("the vDSO cannot be changed");
    close(memory);
}

static void *sleep_and_spin(void *unused) {
    double began = now();
    nap(5);
    CHECK(now() - began >= 0.005, "a sleep ended early");
    for (arrivals++; arrivals % THREADS;) continue;
    return unused;
}

static void run_threads(void) {
    pthread_t threads[THREADS];
    start_all(threads, THREADS, sleep_and_spin);
    join_all(threads, THREADS);
}

static void fall_back(long later) {
    if (later) run_threads();
    make_clock_fall_back();
    run_threads();
    run_threads();
    CHECK(!under_weft() || saw_a_g, "no thread ran as a G");
}

int main(void) {
    in_child(fall_back, 0);
    in_child(fall_back, 1);
    wake_weft();
    return pass();
}
