/* weft_go. Once a program has spawned a good many Gs, their threads are kept to carry later ones:
 * see shim/thread/carrier.h. A keeper thread opens the shelf, ends the threads that stay on it, and
 * closes it and ends itself once spawning has stopped. So a quiet process has no such threads. */
#include "api/call.h"
#include "api/pristine.h"
#include "runtime/core/cputime.h"
#include "runtime/mem/stack.h"
#include "shim/thread/carrier.h"

#define SPAWNS_FOR_KEEPER 64
#define SWEEP_INTERVAL_NS (50 * WF_MS)
#define MOST_FAILED_SURVEYS 8
#define KEPT_STACK (16 * 1024UL) /* as much as glibc leaves an ending thread */

/* No writes after prepare_attributes. */
static pthread_attr_t detached;

static WF_STATE struct {
    uint32_t creations;      /* atomic: the spawns that found no thread on the shelf */
    bool present;            /* atomic */
    uint32_t failed_surveys; /* atomic; in a row */
} keeper;

/* With the size fixed, a kept thread is as good as a new one. */
static void prepare_attributes(void) {
    size_t size;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    if (!pthread_attr_getstacksize(&detached, &size)) pthread_attr_setstacksize(&detached, size);
}

/* Nobody reads a detached thread's result, so on x86-64 `run` can be its start routine. */
static int create(void (*run)(void *), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_attributes);
    pthread_t thread;
    return pthread_create(&thread, &detached, (void *(*)(void *))(void (*)(void))run, argument);
}

bool wf_api_start_helper(void (*run)(void *)) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int error = create(run, NULL);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return !error;
}

/* Returns only if the caller has become another G, or if the thread must end. */
static bool carry_another(struct wf_carrier *carrier) {
    struct wf_thread *thread = wf_thread_of(wf_current());
    if (!thread || thread == wf_main_thread()) return false;     /* in a fork child */
    if (!wf_carriers_are_open() || !thread->stack) return false; /* glibc must trim its own */
    wf_pristine_settle();
    wf_begin(&thread->g);
    if (wf_unlikely(!wf_life_was_brief(&thread->g)))
        wf_stack_pass_on(thread->stack, (char *)__builtin_frame_address(0) - KEPT_STACK);
    struct wf_thread *next =
        wf_pristine_restore(carrier->fresh) ? wf_carrier_pass_on(thread, carrier) : thread;
    wf_end(&next->g);
    return next != thread;
}

static void carry(void *argument) {
    struct wf_carrier *carrier = argument;
    while (carrier->task.run) {
        wf_pristine_begin();
        carrier->task.run(carrier->task.argument);
        if (!carry_another(carrier)) return;
    }
}

static void free_carrier(void *carrier) {
    struct wf_g *g = wf_current();
    if (!g) return;
    wf_begin(g);
    wf_carrier_free(wf_thread_of(g), carrier);
    wf_end(g);
}

static void drop_anchor(void *argument) {
    struct wf_carrier *carrier = argument;
    struct wf_fresh fresh;
    wf_pristine_note(&fresh);
    carrier->fresh = &fresh;
    carrier->carry = carry;
    wf_carrier_claim(wf_thread_of(wf_current()), carrier);
    wf_anchor_call(carrier, carry, &carrier->anchor);
}

static void be_carrier(void *carrier) {
    wf_api_run_then(drop_anchor, carrier, free_carrier, carrier);
}

static bool open_shelf(void) {
    uint32_t loads = wf_load_acquire(&wf_process.loads);
    if (wf_carriers_are_open()) return true;
    bool usable = wf_pristine_survey();
    wf_store(&keeper.failed_surveys, usable ? 0 : keeper.failed_surveys + 1);
    if (usable) wf_carriers_open(loads);
    return usable;
}

static bool as_keeper(bool (*step)(struct wf_thread *)) {
    struct wf_g *g = wf_api_begin();
    bool result = step(wf_thread_of(g));
    wf_end(g);
    return result;
}

static void keep(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "weft keeper");
    for (bool wanted = true; wanted && open_shelf();) {
        uint32_t creations = wf_load(&keeper.creations);
        weft_sleep(SWEEP_INTERVAL_NS);
        wanted = as_keeper(wf_carriers_sweep) || wf_load(&keeper.creations) != creations;
    }
    while (!as_keeper(wf_carriers_close)) weft_sleep(SWEEP_INTERVAL_NS);
    wf_store_release(&keeper.present, false); /* pairs with the swap in count_creation */
}

static void count_creation(void) {
    if ((wf_add(&keeper.creations, 1) + 1) % SPAWNS_FOR_KEEPER ||
        wf_load(&keeper.failed_surveys) >= MOST_FAILED_SURVEYS || wf_swap(&keeper.present, true))
        return;
    if (!wf_api_start_helper(keep)) wf_store_release(&keeper.present, false);
}

int weft_go(void (*run)(void *), void *argument) {
    if (!run) return EINVAL;
    struct wf_task task = {run, argument};
    struct wf_g *g = wf_api_prepare();
    /* glibc copies a bound thread's scheduling attributes into its child. */
    if (!g || wf_load(&g->binding)) return create(run, argument);

    struct wf_carrier *carrier = NULL;
    bool spawned = false;
    wf_begin(g);
    if (wf_carriers_are_open() && !(spawned = wf_carrier_spawn(wf_thread_of(g), task)))
        carrier = wf_carrier_new(wf_thread_of(g), task);
    wf_end(g);
    if (spawned) return 0;

    int error = carrier ? create(be_carrier, carrier) : create(run, argument);
    if (error && carrier) free_carrier(carrier);
    if (!error) count_creation();
    return error;
}
