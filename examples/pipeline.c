/* An endless source feeds four workers, until a context's timeout cancels them all. */
#include <stdio.h>
#include <weft.h>

enum { WORKERS = 4 };

struct square {
    long root, value;
};

static weft_context *context;
static weft_chan_of(long) jobs;
static weft_chan_of(struct square) results;

/* Waits for one operation. False if the context ends first. */
static bool unless_done(weft_case operation) {
    weft_case cases[] = {operation, weft_chan_recv_case(weft_context_done(context), NULL)};
    return weft_select(cases, 2, WEFT_FOREVER) == 0;
}

static void generate(void *unused) {
    (void)unused;
    for (long n = 1; unless_done(weft_send_case(jobs, &n));) n++;
    puts("source stopped");
}

static void work(void *unused) {
    (void)unused;
    for (long n; unless_done(weft_recv_case(jobs, &n));) {
        weft_sleep(20 * WEFT_MILLISECOND); /* stands for a slow request */
        struct square square = {n, n * n};
        if (!unless_done(weft_send_case(results, &square))) break;
    }
    puts("worker stopped");
}

int main(void) {
    context = weft_context_with_timeout(weft_context_background(), 200 * WEFT_MILLISECOND);
    jobs = weft_make(long, 0);
    results = weft_make(struct square, WORKERS);
    weft_waitgroup group = {0};
    if (!context || !jobs || !results || weft_waitgroup_go(&group, generate, NULL)) return 1;
    for (int i = 0; i < WORKERS; i++)
        if (weft_waitgroup_go(&group, work, NULL)) return 1;

    for (struct square square; unless_done(weft_recv_case(results, &square));)
        printf("%ld squared is %ld\n", square.root, square.value);
    weft_waitgroup_wait(&group);
    puts(weft_context_err(context) == ETIMEDOUT ? "deadline exceeded" : "cancelled");

    weft_free(results);
    weft_free(jobs);
    weft_context_free(context);
    return 0;
}
