/* Channels and select against a simple model: first step by step, then with many threads. */
#include "expect.h"

enum { CHANNELS = 4, MAX_CAPACITY = 5, MAX_SIZE = 200, MAX_CASES = 12 };

/* ---- One thread: every result must be the model's ---- */

struct model {
    weft_chan *chan;
    int size, capacity, length;
    bool closed;
    char queue[MAX_CAPACITY][MAX_SIZE];
};

static bool is_ready(const struct model *model, bool sends) {
    if (!model->chan) return false;
    return model->closed || (sends ? model->length < model->capacity : model->length > 0);
}

/* `before` and `after` are the caller's element, with the bytes beyond its size. */
static void apply(struct model *model, bool sends, int result, char *before, const char *after) {
    EXPECT(is_ready(model, sends));
    bool fails = model->closed && (sends || !model->length);
    EXPECT(result == (fails ? EPIPE : 0));
    if (sends) {
        if (!fails) memcpy(model->queue[model->length++], before, model->size);
    } else if (fails) {
        memset(before, 0, model->size);
    } else {
        memcpy(before, model->queue[0], model->size);
        memmove(model->queue[0], model->queue[1], (size_t)--model->length * MAX_SIZE);
    }
    EXPECT(memcmp(before, after, MAX_SIZE) == 0);
}

static void step(struct model *models, unsigned *seed) {
    char before[MAX_SIZE], element[MAX_SIZE];
    for (int i = 0; i < MAX_SIZE; i++) before[i] = element[i] = (char)below(seed, 256);
    struct model *model = &models[below(seed, CHANNELS + 1)], *of_case[MAX_CASES];
    int choice = below(seed, 100);
    if (choice == 0) {
        EXPECT(weft_chan_close(model->chan) == (!model->chan ? EINVAL : model->closed ? EPIPE : 0));
        model->closed = true;
    } else if (choice < 50) {
        bool sends = below(seed, 2), ready = is_ready(model, sends);
        bool blocks = ready && below(seed, 2);
        int result = sends ? (blocks ? weft_chan_send : weft_chan_try_send)(model->chan, element)
                           : (blocks ? weft_chan_recv : weft_chan_try_recv)(model->chan, element);
        ready ? apply(model, sends, result, before, element) : EXPECT(result == EAGAIN);
    } else {
        weft_case cases[MAX_CASES];
        int count = below(seed, below(seed, 2) ? 4 : MAX_CASES + 1), ready = 0;
        for (int i = 0; i < count; i++) {
            of_case[i] = &models[below(seed, CHANNELS + 1)];
            cases[i] = (weft_case){of_case[i]->chan, element, below(seed, 2), -1};
            ready += is_ready(of_case[i], cases[i].sends);
        }
        int64_t deadline = below(seed, 8) ? WEFT_DEFAULT : weft_now() + 20 * WEFT_MICROSECOND;
        int chosen = weft_select(cases, count, deadline);
        EXPECT(ready ? chosen >= 0 : chosen == (deadline == WEFT_DEFAULT ? -EAGAIN : -ETIMEDOUT));
        if (ready)
            apply(of_case[chosen], cases[chosen].sends, cases[chosen].result, before, element);
    }
    for (int i = 0; i <= CHANNELS; i++) {
        EXPECT(weft_chan_len(models[i].chan) == (size_t)models[i].length);
        EXPECT(weft_chan_cap(models[i].chan) == (size_t)models[i].capacity);
    }
}

static void follows_the_model(unsigned *seed) {
    static const int sizes[] = {0, 1, 2, 3, 4, 7, 8, 9, 16, 23, 64, 65, 199};
    struct model models[CHANNELS + 1] = {0}; /* the last is the NULL channel */
    for (struct model *model = models; model < models + CHANNELS; model++) {
        model->size = sizes[below(seed, COUNT(sizes))];
        model->capacity = below(seed, MAX_CAPACITY + 1);
        EXPECT((model->chan = weft_chan_make(model->size, model->capacity)));
    }
    for (int i = 0; i < 200; i++) step(models, seed);
    for (int i = 0; i <= CHANNELS; i++) weft_chan_free(models[i].chan);
}

/* ---- Many threads: each channel is a queue that loses, repeats and reorders nothing ---- */

enum { THREADS = 6, TURNS = 400 };

struct message {
    int sender, chan, turn;
};

static struct party {
    int id;
    unsigned seed;
    int sent_on[TURNS];            /* the channel, plus one */
    int latest[THREADS][CHANNELS]; /* the last turn received, plus one */
} parties[THREADS + CHANNELS];
static atomic_int received_on[THREADS][TURNS];
static weft_chan_of(struct message) chans[CHANNELS];

static void note(struct party *self, int chan, struct message got) {
    EXPECT(got.chan == chan && got.turn >= self->latest[got.sender][chan]);
    self->latest[got.sender][chan] = got.turn + 1;
    EXPECT(atomic_exchange(&received_on[got.sender][got.turn], chan + 1) == 0);
}

static void trade(void *argument) {
    struct party *self = argument;
    for (int turn = 0; turn < TURNS; turn++) {
        weft_case cases[MAX_CASES];
        struct message messages[MAX_CASES];
        int on[MAX_CASES], count = 1 + below(&self->seed, below(&self->seed, 4) ? 3 : MAX_CASES);
        bool sends = false;
        for (int i = 0; i < count; i++) {
            on[i] = below(&self->seed, CHANNELS);
            messages[i] = (struct message){self->id, on[i], turn};
            cases[i] = below(&self->seed, 2) ? weft_send_case(chans[on[i]], &messages[i])
                                             : weft_recv_case(chans[on[i]], &messages[i]);
            sends |= cases[i].sends;
        }
        /* Only a send is sure to end, since each channel has a thread that drains it. */
        int patience = below(&self->seed, sends ? 4 : 2), chosen = 0;
        if (patience == 3 && cases[0].sends)
            cases[0].result = weft_send(chans[on[0]], messages[0]);
        else
            chosen = weft_select(cases, count,
                                 patience == 0   ? WEFT_DEFAULT
                                 : patience == 1 ? weft_now() + below(&self->seed, 50000)
                                                 : WEFT_FOREVER);
        if (chosen < 0) {
            EXPECT(patience < 2 && chosen == (patience ? -ETIMEDOUT : -EAGAIN));
        } else if (cases[chosen].result) {
            EXPECT(cases[chosen].result == EPIPE && on[chosen] == 0);
        } else if (cases[chosen].sends) {
            self->sent_on[turn] = on[chosen] + 1;
        } else {
            EXPECT(messages[chosen].sender != self->id || weft_cap(chans[on[chosen]]));
            note(self, on[chosen], messages[chosen]);
        }
        if (self->id == 0 && turn == TURNS * 3 / 4) EXPECT(weft_close(chans[0]) == 0);
    }
}

static void drain(void *argument) {
    struct party *self = argument;
    int chan = self->id - THREADS;
    weft_range(message, chans[chan]) {
        note(self, chan, message);
        if (!below(&self->seed, 4)) weft_sleep(below(&self->seed, 30000));
    }
}

static void delivers_exactly_once_in_order(unsigned *seed) {
    memset(received_on, 0, sizeof received_on);
    for (int i = 0; i < CHANNELS; i++)
        EXPECT((chans[i] = weft_make(struct message, below(seed, 2) * below(seed, MAX_CAPACITY))));
    weft_waitgroup traders = {0}, drainers = {0};
    for (int i = 0; i < COUNT(parties); i++) {
        parties[i] = (struct party){.id = i, .seed = rand_r(seed)};
        i < THREADS ? spawn(&traders, trade, &parties[i]) : spawn(&drainers, drain, &parties[i]);
    }
    weft_waitgroup_wait(&traders);
    for (int i = 1; i < CHANNELS; i++) EXPECT(weft_close(chans[i]) == 0);
    weft_waitgroup_wait(&drainers);
    int sent = 0;
    for (int i = 0; i < THREADS; i++)
        for (int turn = 0; turn < TURNS; turn++) {
            EXPECT(parties[i].sent_on[turn] == received_on[i][turn]);
            sent += parties[i].sent_on[turn] != 0;
        }
    EXPECT(sent > TURNS);
    for (int i = 0; i < CHANNELS; i++) weft_free(chans[i]);
}

/* ---- Select's choice ---- */

/* Starting at a random case and going round would favour the one after the idle ones. */
static void chooses_uniformly(void) {
    enum { DRAWS = 30000, TEN_SIGMA = 820 };
    weft_chan *closed = weft_chan_make(0, 0), *idle = weft_chan_make(0, 0);
    EXPECT(weft_chan_close(closed) == 0);
    weft_case cases[6];
    int wins[6] = {0};
    for (int i = 0; i < 6; i++) cases[i] = weft_chan_recv_case(i < 3 ? closed : idle, NULL);
    for (int i = 0; i < DRAWS; i++) wins[weft_select(cases, 6, WEFT_FOREVER)]++;
    for (int i = 0; i < 3; i++) EXPECT(abs(wins[i] - DRAWS / 3) < TEN_SIGMA);
    weft_chan_free(closed);
    weft_chan_free(idle);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    unsigned seed = (unsigned)atoi(argv[1]);
    for (int round = 0; round < 150; round++) follows_the_model(&seed);
    for (int round = 0; round < 15; round++) delivers_exactly_once_in_order(&seed);
    chooses_uniformly();
    return report_threads();
}
