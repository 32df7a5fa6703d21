/* weft top: the Ps, the scheduler's rates and the busiest threads of a running program. */
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/fail.h"
#include "cli/inspect/threads.h"
#include "cli/number.h"
#include "cli/text.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PLAIN_THREAD_ROWS = 10, LEAST_THREAD_ROWS = 3, FIXED_ROWS = 8 };

struct options {
    int pid;
    double delay_s;
    uint64_t count; /* 0 for no limit */
};

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case 'd': options->delay_s = number_real(state, "--delay", arg, 0.01, 3600); break;
    case 'n': options->count = number_whole(state, "--count", arg, 1, INT_MAX); break;
    default: return target_parse_pid(key, arg, state, &options->pid);
    }
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {"delay", 'd', "SECONDS", .doc = "Time between updates (default: 1)"},
            {"count", 'n', "N", .doc = "Stop after N updates"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "PID",
    .doc = "Watch the scheduler and the busiest threads of process PID, until it ends.",
};

struct sample {
    struct threads threads;
    struct totals totals;
};

/* A G is charged only when its run ends; the kernel knows what its M has used since. */
static int64_t uncharged_ns(const struct thread *thread) {
    struct wf_m *m;
    int64_t charged;
    target_get(&m, &((struct wf_g *)thread->address)->m, sizeof(void *));
    if (!target.read(&charged, (uintptr_t)&m->cpu_charged, sizeof charged)) return 0;
    char *path = format("/proc/%d/task/%d/schedstat", target.pid, thread->task), line[32] = "";
    FILE *file = fopen(path, "re");
    free(path);
    if (!file) return 0;
    int64_t used = fgets(line, sizeof line, file) ? strtoll(line, NULL, 10) : 0;
    fclose(file);
    return wf_max(used - charged, 0);
}

static struct sample take_sample(void) {
    struct sample sample = {threads_read(), target_totals()};
    for (size_t i = 0; i < sample.threads.count; i++) {
        struct thread *thread = &sample.threads.all[i];
        if (thread->task) thread->cpu_ns += uncharged_ns(thread);
    }
    return sample;
}

static void print_summary(const struct sample *now, const struct sample *before, double seconds) {
    size_t in[IN_SYSCALL + 1] = {0};
    for (size_t i = 0; i < now->threads.count; i++) in[now->threads.all[i].state]++;
    display(HEADING, "process %d", target.pid);
    printf(": %zu Gs (%zu running, %zu runnable, %zu in the kernel, %zu parked) on %u Ms\n",
           now->threads.count, in[RUNNING], in[RUNNABLE] + in[PREEMPTED], in[IN_SYSCALL],
           in[PARKED], now->totals.live_ms);
#define RATE(name)                                                                                 \
    display_quantity((double)(now->totals.count.name - before->totals.count.name) / seconds,       \
                     "count")                                                                      \
        .text
    printf("per second: %s switches, %s steals, %s preemptions, %s hand-offs, %s traps\n",
           RATE(switches), RATE(steals), RATE(preemptions), RATE(handoffs), RATE(traps));
#undef RATE
}

static int tid_on(const struct wf_m *m) {
    struct wf_g *g = NULL;
    int tid = 0;
    if (m) target_get(&g, &m->g, sizeof(void *));
    if (g) target_get(&tid, &g->tid, sizeof tid);
    return tid;
}

/* Returns the lines that it took. */
static unsigned print_ps(unsigned limit) {
    struct wf_sched sched;
    target_get(&sched, target.view.sched, sizeof sched);
    printf("global queue: %u\n\n", sched.woken.length + sched.hogs);
    display(HEADING, "%5s %7s %7s  %s\n", "P", "QUEUED", "TIMERS", "RUNS");
    unsigned shown = (unsigned)wf_min(sched.procs, limit);
    for (unsigned i = 0; i < shown; i++) {
        struct wf_p p;
        target_get(&p, &sched.ps[i], sizeof p);
        int tid = tid_on(p.m);
        uint32_t queued = (uint32_t)wf_min(wf_runq_length(&p.runq), WF_RUNQ_SIZE) + !!p.runq.next;
        printf("%5u %7u %7u  ", i, queued, p.timers.count);
        if (tid)
            printf("thread %d\n", tid);
        else
            puts(p.m ? "looks for work" : "idle");
    }
    if (shown < sched.procs) printf("and %u more\n", sched.procs - shown);
    return shown + (shown < sched.procs);
}

struct usage {
    const struct thread *thread;
    int64_t ns;
};

static int busiest_first(const void *first, const void *second) {
    const struct usage *a = first, *b = second;
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) : a->thread->tid - b->thread->tid;
}

static void print_busiest(const struct sample *now, const struct sample *before, double seconds,
                          size_t rows) {
    size_t count = now->threads.count;
    struct usage *usages = allocate(count + 1, sizeof *usages);
    for (size_t i = 0; i < count; i++) {
        const struct thread *thread = &now->threads.all[i];
        const struct thread *earlier = threads_find(&before->threads, thread->tid);
        usages[i] =
            (struct usage){thread, wf_max(thread->cpu_ns - (earlier ? earlier->cpu_ns : 0), 0)};
    }
    qsort(usages, count, sizeof *usages, busiest_first);
    display(HEADING, "\n%10s %6s %9s  %-16s %s\n", "TID", "CPU%", "CPU TIME", "STATE", "NAME");
    for (size_t i = 0; i < count && i < rows; i++) {
        const struct thread *thread = usages[i].thread;
        printf("%10d %6.1f %9s  %-16s ", thread->tid,
               100 * (double)usages[i].ns / WF_SECOND / seconds,
               display_quantity((double)thread->cpu_ns, "ns").text, thread_activity(thread));
        text_print(thread->name, stdout);
        putchar('\n');
    }
    free(usages);
}

static void print_update(const struct sample *now, const struct sample *before) {
    struct winsize window = {0};
    bool live = display_is_terminal(STDOUT_FILENO) &&
                ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row;
    double seconds = (double)(now->threads.stamp - before->threads.stamp) / WF_SECOND;
    if (live) fputs("\033[H\033[J", stdout);
    print_summary(now, before, seconds);
    unsigned used = FIXED_ROWS + print_ps(live ? window.ws_row / 3U : UINT_MAX);
    print_busiest(now, before, seconds,
                  live ? (size_t)wf_max((int64_t)window.ws_row - used, LEAST_THREAD_ROWS)
                       : PLAIN_THREAD_ROWS);
    if (!live) putchar('\n');
}

int cmd_top(int argc, char **argv) {
    struct options options = {.delay_s = 1};
    argp_parse(&ARGP, argc, argv, 0, NULL, &options);
    target_open(options.pid);
    setvbuf(stdout, NULL, _IOFBF, 0); /* a whole screen at a time does not flicker */
    struct sample before = take_sample();
    struct timespec delay = wf_timespec((int64_t)(options.delay_s * WF_SECOND));
    for (uint64_t done = 0; (!options.count || done < options.count) && fflush(stdout) == 0;
         done++) {
        nanosleep(&delay, NULL);
        if (target_has_ended()) {
            printf("process %d has ended\n", options.pid);
            break;
        }
        struct sample now = take_sample();
        print_update(&now, &before);
        threads_free(&before.threads);
        before = now;
    }
    threads_free(&before.threads);
    return EXIT_SUCCESS;
}
