/* Threads can run 32-bit code, and load segment selectors of their own, while they are preempted,
 * signalled and blocked, and make a system call with another FS base. A return from a handler to a
 * bad segment or address raises SIGSEGV. */
#include "case.h"

#include <asm/ldt.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { CODE32 = 0x23, DATA = 0x2b, CODE64 = 0x33, SET_THREAD_AREA32 = 243, THREADS = 6 };

/* Lies below 4 GiB. */
struct low {
    unsigned char code[64];
    struct user_desc segment;
    volatile uint32_t stop, mark;
    volatile uint32_t spins;
    char stack[1 << 16];
};

static struct low *lows[THREADS];
static atomic_int seen_in_32_bit_code;
static __thread sigjmp_buf escape;
static __thread int spoiled;

/* With `stop` at %ebx, counts in `spins` until it is set. Then returns %gs:0 if %ecx says so. */
extern const unsigned char loop32[], loop32_end[];
__asm__(".pushsection .rodata; .code32\n"
        "loop32: incl 8(%ebx); cmpl $0, (%ebx); je loop32\n"
        "jecxz 1f; mov %gs:0, %ecx\n"
        "1: lret\n"
        "loop32_end: .code64; .popsection");

/* A 32-bit far return can reach only low addresses, so it comes back through a jump. */
static uint32_t run_32_bit_code(struct low *low, uint32_t use_gs) {
    size_t size = (size_t)(loop32_end - loop32);
    memcpy(low->code, loop32, size);
    memcpy(low->code + size, "\x41\xff\xe4", 3); /* jmp *%r12 */
    uint32_t *top = (uint32_t *)(low->stack + sizeof low->stack) - 4;
    top[0] = (uint32_t)(uintptr_t)low->code, top[1] = CODE32;
    top[2] = (uint32_t)(uintptr_t)(low->code + size), top[3] = CODE64;
    __asm__ volatile("mov %3, %%ds; mov %%rsp, %%r13; lea 1f(%%rip), %%r12; mov %2, %%rsp; lretl\n"
                     "1: mov %%r13, %%rsp"
                     : "+c"(use_gs)
                     : "b"(&low->stop), "r"(top), "r"(DATA)
                     : "r12", "r13", "memory", "cc");
    return use_gs;
}

static void note_segment(int sig, siginfo_t *info, void *context) {
    uint16_t own;
    __asm__("mov %%cs, %0" : "=r"(own));
    CHECK(own == CODE64, "a handler ran with CS %#x", own);
    seen_in_32_bit_code +=
        (uint16_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_CSGSFS] == CODE32;
}

static uint32_t load_own_gs(struct low *low) {
    low->segment = (struct user_desc){.entry_number = -1U,
                                      .base_addr = (uint32_t)(uintptr_t)&low->mark,
                                      .limit = sizeof low->mark,
                                      .seg_32bit = 1};
    long result = SET_THREAD_AREA32;
    __asm__ volatile("int $0x80" : "+a"(result) : "b"(&low->segment) : "memory");
    CHECK(result == 0, "set_thread_area gave %ld", result);
    nap(5);
    __asm__ volatile("mov %0, %%gs" ::"r"(low->segment.entry_number << 3 | 3));
    return low->mark;
}

static void *spin_in_32_bit_code(void *index) {
    struct low *low = lows[(long)index];
    uint32_t mark = (long)index % 2 ? load_own_gs(low) : 0;
    uint32_t found = run_32_bit_code(low, mark);
    CHECK(found == mark, "%%gs:0 held %u, not %u", found, mark);
    return NULL;
}

static void check_32_bit_code(void) {
    pthread_t threads[THREADS];
    handle_info(SIGUSR1, note_segment, 0);
    for (int i = 0; i < THREADS; i++) {
        lows[i] = mmap(NULL, sizeof(struct low), PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
        CHECK(lows[i] != MAP_FAILED, "mmap: %m");
        lows[i]->mark = 100 + i;
    }
    start_all(threads, THREADS, spin_in_32_bit_code);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < THREADS; i++) {
            uint32_t spins = lows[i]->spins;
            AWAIT(lows[i]->spins != spins, "thread %d stands still", i);
            int seen = seen_in_32_bit_code;
            OK(pthread_kill(threads[i], SIGUSR1));
            AWAIT(seen_in_32_bit_code > seen, "no handler saw thread %d in 32-bit code", i);
        }
    }
    for (int i = 0; i < THREADS; i++) lows[i]->stop = 1;
    join_all(threads, THREADS);
}

static void *keep_selector(void *index) {
    uint16_t wanted = (long)index % 2 ? DATA : 0, kept;
    __asm__ volatile("mov %0, %%es" ::"r"(wanted));
    for (int i = 0; i < 5; i++) {
        nap(1);
        spin(2);
        __asm__ volatile("mov %%es, %0" : "=r"(kept));
        CHECK(kept == wanted, "ES changed from %#x to %#x", wanted, kept);
    }
    return NULL;
}

static __attribute__((noinline)) long get_pid_with_fs_base(uintptr_t base) {
    long result;
    __asm__ volatile("rdfsbase %%rdx; wrfsbase %1; mov %2, %%eax; syscall; wrfsbase %%rdx"
                     : "=&a"(result)
                     : "r"(base), "i"(SYS_getpid)
                     : "rcx", "rdx", "r11", "memory");
    return result;
}

static void *call_with_other_tls(void *unused) {
    static char other[1 << 16];
    memset(other, 0x5a, sizeof other);
    for (int i = 0; i < 200; i++)
        GIVES((int)get_pid_with_fs_base((uintptr_t)other + sizeof other / 2), getpid());
    return unused;
}

static void spoil_context(int sig, siginfo_t *info, void *context) {
    greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (spoiled == 0) regs[REG_RIP] = 1L << 62;
    if (spoiled == 1) regs[REG_CSGSFS] ^= CODE64 ^ DATA;
    if (spoiled == 2) regs[REG_CSGSFS] ^= (greg_t)(CODE64 ^ DATA) << 48;
}

static void jump_out(int sig) {
    siglongjmp(escape, 1);
}

static void *return_to_bad_contexts(void *unused) {
    for (spoiled = 0; spoiled < 3; spoiled++) {
        if (sigsetjmp(escape, 1)) continue;
        OK(raise(SIGUSR2));
        FAIL("bad context %d was resumed", spoiled);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    handle_info(SIGUSR2, spoil_context, 0);
    handle(SIGSEGV, jump_out, 0);
    join(start(return_to_bad_contexts, 0));
    handle(SIGSEGV, SIG_DFL, 0);
    join(start(call_with_other_tls, 0));
    start_all(threads, THREADS, keep_selector);
    join_all(threads, THREADS);
    if (!fork()) {
        long result = 20; /* getpid */
        prctl(PR_SET_DUMPABLE, 0);
        __asm__ volatile("int $0x80" : "+a"(result));
        _exit(0);
    }
    int status;
    MUST(wait(&status));
    if (status) skip("the kernel runs no 32-bit code");
    check_32_bit_code();
    return pass();
}
