#include "shim/start/earlier.h"

#include "runtime/base/text.h"
#include "runtime/park/bind.h"
#include "shim/signal/signal.h"
#include "shim/thread/rseq.h"

#include <fcntl.h>

#define DESCRIPTORS "/proc/self/fd"

static void bind_for(struct wf_earlier *earlier, enum wf_binding reason) {
    if (reason > earlier->binding) earlier->binding = reason;
}

/* A timer's clock is the last of its lines. */
struct timer_reading {
    struct wf_earlier *earlier;
    uint64_t signal; /* as a set */
    bool to_thread;
};

static void read_timer_line(const char *line, void *argument) {
    struct timer_reading *timer = argument;
    const char *rest;
    uint64_t number;
    if ((rest = wf_after(line, "signal: ")) && wf_parse(rest, 10, &number)) {
        timer->signal = number - 1 < WF_SIGNALS ? WF_SIGNAL_BIT(number) : 0;
    } else if ((rest = wf_after(line, "notify: "))) {
        timer->to_thread = wf_after(wf_find(rest, '/'), "/tid");
    } else if ((rest = wf_after(line, "ClockID: ")) &&
               wf_parse(rest + (*rest == '-'), 10, &number)) {
        clockid_t clock = *rest == '-' ? -(clockid_t)number : (clockid_t)number;
        if (wf_is_thread_clock(clock)) bind_for(timer->earlier, WF_BOUND_TASK);
        if (timer->to_thread)
            timer->earlier->aimed_signals |= timer->signal;
        else if (wf_is_cpu_clock(clock))
            timer->earlier->cpu_signals |= timer->signal;
    }
}

/* Nothing tells which task a perf counter is on, so it is taken to be this one. */
static void look_at_descriptor(const char *number, void *argument) {
    struct wf_earlier *earlier = argument;
    char path[32], link[32] = {0};
    uint64_t fd;
    wf_format(path, sizeof path, DESCRIPTORS "/%s", number);
    wf_sys(readlink, path, link, sizeof link - 1);
    if (!wf_equal(link, "anon_inode:[perf_event]") || !wf_parse(number, 10, &fd)) return;
    bind_for(earlier, WF_BOUND_TASK);
    struct f_owner_ex owner = {0};
    wf_sys(fcntl, fd, F_GETOWN_EX, &owner);
    long signal = wf_sys(fcntl, fd, F_GETSIG);
    if (owner.pid && owner.type == F_OWNER_TID)
        earlier->aimed_signals |= WF_SIGNAL_BIT(signal > 0 ? signal : SIGIO);
}

struct wf_earlier wf_earlier_state(void) {
    struct sched_param parameters = {0};
    wf_sys(sched_getparam, 0, &parameters);
    struct wf_earlier earlier = {.binding = wf_rseq_binding(),
                                 .priority = (uint8_t)parameters.sched_priority};
    /* Real-time threads must be scheduled by the kernel, and the children of one are real-time too.
     */
    if (earlier.priority) bind_for(&earlier, WF_BOUND_SCHEDULE);
    wf_each_line("/proc/self/timers", read_timer_line, &(struct timer_reading){&earlier, 0, false});
    wf_each_entry(DESCRIPTORS, look_at_descriptor, &earlier);
    return earlier;
}

void wf_earlier_adopt(struct wf_thread *main, const struct wf_earlier *earlier) {
    main->g.priority = earlier->priority;
    wf_cpu_signals_add(earlier->cpu_signals);
    wf_ticks_adopt();
    if (!earlier->binding) return;
    struct wf_m *m = wf_bind(&main->g, &main->g, earlier->binding);
    if (!earlier->aimed_signals) return;
    wf_aimed_signals_add(earlier->aimed_signals);
    wf_aim_at(main, main, m);
}
