/* A G from weft_go looks new, whatever the G that had its thread before has left behind.
 * Needs ./with_tls.so, a library with a thread-local `int value = 5` and `int *own_value(void)`. */
#define _GNU_SOURCE
#include "expect.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <resolv.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 40, BATCHES = 12, INITIAL = 17 };

/* What C++ compilers call for a thread_local object. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
extern void *__dso_handle;

static weft_waitgroup group;
static pthread_key_t key;
static pthread_mutex_t robust;
static locale_t wide_locale;
static int *(*library_value)(void);
static char first_name[16];
static int first_niceness, first_slack;
static atomic_int last_tid, owed;
static _Thread_local int initialised = INITIAL, zeroed;

static bool on_gs(void) {
    return weft_counter("switches") > 0;
}

static void expect_new_glibc_state(void) {
    int state, type;
    EXPECT(!pthread_getspecific(key) && !dlerror() && !h_errno && !_res.options);
    EXPECT(uselocale(0) == LC_GLOBAL_LOCALE && isalpha('a'));
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
    EXPECT(state == PTHREAD_CANCEL_ENABLE && type == PTHREAD_CANCEL_DEFERRED);
    pthread_testcancel();
}

static void expect_new_kernel_state(void) {
    sigset_t blocked, pending;
    stack_t stack;
    char name[sizeof first_name];
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    sigpending(&pending);
    sigaltstack(NULL, &stack);
    pthread_getname_np(pthread_self(), name, sizeof name);
    EXPECT(!sigismember(&blocked, SIGUSR1) && sigismember(&blocked, SIGUSR2));
    EXPECT(!sigismember(&pending, SIGUSR2) && stack.ss_flags == SS_DISABLE);
    EXPECT(strcmp(name, first_name) == 0 && prctl(PR_GET_TIMERSLACK) == first_slack);
    EXPECT(getpriority(PRIO_PROCESS, 0) == first_niceness && fegetround() == FE_TONEAREST);
    EXPECT(atomic_exchange(&last_tid, gettid()) != gettid() && !pthread_kill(pthread_self(), 0));
}

static void expect_new(void *unused) {
    EXPECT(errno == 0 && initialised == INITIAL && zeroed == 0);
    EXPECT(!library_value || (*library_value())++ == 5);
    expect_new_glibc_state();
    expect_new_kernel_state();
    if (unused) weft_yield();
    owed--;
}

static void pay(void *unused) {
    (void)unused;
    owed--;
}

/* ---- What a G may leave behind ---- */

static void variables(void) {
    initialised = zeroed = errno = 1;
    fesetround(FE_UPWARD);
}

static void kernel_state(void) {
    static char stack[1 << 16];
    sigset_t other;
    sigfillset(&other);
    sigdelset(&other, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &other, NULL);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    pthread_setname_np(pthread_self(), "other");
    prctl(PR_SET_TIMERSLACK, first_slack + 1L);
}

static void cancellation_settings(void) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
}

static void cancellation(void) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_cancel(pthread_self());
}

static void key_value(void) {
    owed++;
    pthread_setspecific(key, &key);
}

static void destructor(void) {
    owed++;
    __cxa_thread_atexit_impl(pay, NULL, &__dso_handle);
}

static void robust_mutex(void) {
    int error = pthread_mutex_lock(&robust);
    EXPECT(!error || (error == EOWNERDEAD && !pthread_mutex_consistent(&robust)));
}

static void pending_signal(void) {
    pthread_kill(pthread_self(), SIGUSR2);
}

static void locale(void) {
    uselocale(wide_locale);
}

static void error_codes(void) {
    EXPECT(!dlopen("./none.so", RTLD_NOW));
    h_errno = TRY_AGAIN;
}

static void resolver(void) {
    res_init();
}

static void niceness(void) {
    setpriority(PRIO_PROCESS, 0, first_niceness + 1);
}

static void early_exit(void) {
    pthread_exit(NULL);
}

static void new_user(void) {
    EXPECT(!setuid(getuid()));
}

static void nothing(void) {}

static void (*const leavings[])(void) = {
    variables,    kernel_state,   cancellation_settings,
    cancellation, key_value,      destructor,
    robust_mutex, pending_signal, locale,
    error_codes,  resolver,       niceness,
    early_exit,   new_user,
};

/* ---- The checks ---- */

static void leave(void *what) {
    (*(void (**)(void))what)();
}

/* Returns how many of its Gs had a kept thread. */
static long run_batch(void (*leaving)(void), unsigned *seed) {
    long before = weft_counter("reuses");
    for (int i = 0; i < BATCH; i++) {
        bool checks = below(seed, 3);
        owed += checks;
        spawn(&group, checks ? expect_new : leave, !checks || below(seed, 2) ? &leaving : NULL);
    }
    weft_waitgroup_wait(&group);
    AWAIT(!owed);
    return weft_counter("reuses") - before;
}

/* Goes on, on Gs, until that many batches have had kept threads. */
static void run_on_kept_threads(void (*leaving)(void), unsigned *seed) {
    for (int good = 0; good < BATCHES;) good += run_batch(leaving, seed) || !on_gs();
}

static void spawn_in_child(void *seed) {
    pid_t child = fork();
    int status;
    if (!child) {
        group = (weft_waitgroup){0};
        run_on_kept_threads(variables, seed);
        return; /* as the last thread, so the child exits with 0 */
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void forked_child_keeps_threads_and_ends(unsigned *seed) {
    weft_waitgroup forker = {0};
    run_on_kept_threads(nothing, seed);
    spawn(&forker, spawn_in_child, seed);
    weft_waitgroup_wait(&forker);
}

static void library_variables_are_new(unsigned *seed) {
    run_on_kept_threads(nothing, seed);
    void *library = dlopen("./with_tls.so", RTLD_NOW);
    EXPECT(library && (library_value = dlsym(library, "own_value")));
    for (int64_t end = weft_now() + 200 * WEFT_MILLISECOND; weft_now() < end;)
        run_batch(nothing, seed);
    library_value = NULL;
    dlclose(library);
}

static void prepare(void) {
    pthread_mutexattr_t attributes;
    sigset_t blocked;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    pthread_key_create(&key, pay);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    pthread_getname_np(pthread_self(), first_name, sizeof first_name);
    first_niceness = getpriority(PRIO_PROCESS, 0);
    first_slack = prctl(PR_GET_TIMERSLACK);
    EXPECT((wide_locale = newlocale(LC_ALL_MASK, "C.UTF-8", 0)));
}

static void say_what_ran(void) {
    report_threads();
}

int main(int argc, char **argv) {
    unsigned seed = argc > 1 ? (unsigned)atol(argv[1]) : 1;
    prepare();
    for (int i = 0; i < COUNT(leavings); i++) run_on_kept_threads(leavings[i], &seed);
    forked_child_keeps_threads_and_ends(&seed);
    library_variables_are_new(&seed);

    /* Kept threads must not keep the process alive. */
    run_batch(nothing, &seed);
    atexit(say_what_ran);
    pthread_exit(NULL);
}
