/* Timers, tickers and contexts. */
#include "expect.h"

#define SOON (2 * WEFT_MILLISECOND)
#define HOUR (3600 * WEFT_SECOND)

static void timers_fire_once_and_leave_nothing_stale(void) {
    weft_timer *late = weft_timer_make(HOUR);
    int64_t start = weft_now(), due;
    weft_timer *timer = weft_timer_make(SOON);
    weft_chan *chan = weft_timer_chan(timer);
    EXPECT(weft_chan_recv(chan, &due) == 0 && due >= start + SOON && weft_now() >= due);
    EXPECT(!weft_timer_stop(timer));
    EXPECT(weft_timer_reset(timer, 0) == 0 && weft_chan_len(chan) + weft_chan_cap(chan) == 0);
    EXPECT(weft_timer_stop(timer) && weft_chan_try_recv(chan, NULL) == EAGAIN);
    EXPECT(weft_timer_reset(timer, -1) == 0 && weft_timer_reset(timer, HOUR) == 0);
    EXPECT(weft_chan_try_recv(chan, NULL) == EAGAIN);
    EXPECT(weft_chan_send(chan, &due) == EINVAL && weft_chan_close(chan) == EINVAL);
    EXPECT(weft_timer_stop(late));
    weft_timer_free(timer);
    weft_timer_free(late);
}

static void tickers_keep_their_phase_and_drop_ticks(void) {
    EXPECT(!weft_ticker_make(0) && errno == EINVAL);
    weft_timer *ticker = weft_ticker_make(SOON);
    int64_t ticks[3];
    for (int i = 0; i < COUNT(ticks); i++) {
        EXPECT(weft_chan_recv(weft_timer_chan(ticker), &ticks[i]) == 0);
        EXPECT(!i || (ticks[i] > ticks[i - 1] && (ticks[i] - ticks[0]) % SOON == 0));
        weft_sleep(10 * SOON);
    }
    EXPECT(ticks[2] - ticks[0] > 2 * SOON);
    EXPECT(weft_timer_reset(ticker, 0) == EINVAL && weft_timer_stop(ticker));
    weft_case tick = weft_chan_recv_case(weft_timer_chan(ticker), NULL);
    EXPECT(weft_select(&tick, 1, weft_now() + 3 * SOON) == -ETIMEDOUT);
    weft_timer_free(ticker);
}

static void deadlines_are_inherited(void) {
    weft_context *root = weft_context_background();
    EXPECT(!weft_context_done(root) && weft_context_deadline(root) == WEFT_FOREVER);
    EXPECT(weft_context_cancel(root) == EINVAL && !weft_context_with_cancel(NULL));
    weft_context *parent = weft_context_with_timeout(root, SOON);
    weft_context *child = weft_context_with_timeout(parent, HOUR);
    EXPECT(weft_context_deadline(child) == weft_context_deadline(parent));
    EXPECT(weft_chan_recv(weft_context_done(child), NULL) == EPIPE);
    EXPECT(weft_now() >= weft_context_deadline(child));
    weft_context_free(parent);
    EXPECT(weft_context_cancel(child) == 0 && weft_context_err(child) == ETIMEDOUT);
    weft_context_free(child);
    EXPECT(weft_context_err(child = weft_context_with_deadline(root, 0)) == ETIMEDOUT);
    weft_context_free(child);
}

/* A context is done just when a scope above it is, and sees the nearest value for a key. */
static void random_trees_follow_the_model(unsigned *seed) {
    static char keys[3];
    struct node {
        weft_context *context;
        struct node *parent;
        char *key;
        bool cancelled;
    } nodes[60] = {{.context = weft_context_todo()}};
    for (int count = 1; count < COUNT(nodes); count++) {
        struct node *node = &nodes[count], *parent = &nodes[below(seed, count)];
        if (!parent->context) parent = nodes;
        *node = (struct node){.parent = parent, .key = below(seed, 3) ? 0 : &keys[below(seed, 3)]};
        node->context = node->key ? weft_context_with_value(parent->context, node->key, node)
                                  : weft_context_with_timeout(parent->context, HOUR - count * SOON);
        node = &nodes[1 + below(seed, count)];
        if (node->context && !below(seed, 5)) {
            node->cancelled = !node->key;
            if (below(seed, 2))
                EXPECT(weft_context_cancel(node->context) == (node->key ? EINVAL : 0));
            else
                weft_context_free(node->context), node->context = NULL;
        }
        for (node = nodes; node <= nodes + count; node++) {
            if (!node->context) continue;
            struct node *cancelled = node, *holder = node;
            while (cancelled && !cancelled->cancelled) cancelled = cancelled->parent;
            while (holder && holder->key != keys) holder = holder->parent;
            EXPECT(weft_context_err(node->context) == (cancelled ? ECANCELED : 0));
            EXPECT(weft_chan_try_recv(weft_context_done(node->context), NULL) ==
                   (cancelled ? EPIPE : EAGAIN));
            EXPECT(weft_context_value(node->context, keys) == holder);
        }
    }
    for (int i = 0; i < COUNT(nodes); i++) weft_context_free(nodes[i].context);
}

static void await_own_child(void *parent) {
    weft_context *context = weft_context_with_cancel(parent);
    weft_case done = weft_chan_recv_case(weft_context_done(context), NULL);
    EXPECT(weft_select(&done, 1, WEFT_FOREVER) == 0 && weft_context_err(context) == ECANCELED);
    weft_context_free(context);
}

static void cancelling_reaches_a_deep_and_wide_tree(void) {
    enum { DEPTH = 200000 };
    static weft_context *chain[DEPTH];
    for (int i = 0; i < DEPTH; i++)
        EXPECT((chain[i] = weft_context_with_cancel(i ? chain[i - 1] : weft_context_background())));
    weft_waitgroup group = {0};
    for (int i = 0; i < 300; i++) spawn(&group, await_own_child, chain[DEPTH - 1 - i]);
    weft_yield();
    EXPECT(weft_context_cancel(chain[0]) == 0);
    weft_waitgroup_wait(&group);
    for (int i = 0; i < DEPTH; i++) weft_context_free(chain[i]);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    unsigned seed = (unsigned)atoi(argv[1]);
    timers_fire_once_and_leave_nothing_stale();
    tickers_keep_their_phase_and_drop_ticks();
    weft_sleep(100 * WEFT_MILLISECOND); /* so that the timers' thread ends, and must start again */
    deadlines_are_inherited();
    for (int round = 0; round < 50; round++) random_trees_follow_the_model(&seed);
    cancelling_reaches_a_deep_and_wide_tree();
    return report_threads();
}
