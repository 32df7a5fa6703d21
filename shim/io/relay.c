#include "shim/io/relay.h"

#include "runtime/park/wait.h"

#define RELAYS 64
#define LONGEST_DELAY_NS (100 * WF_US)

/* Every field is a hint, which anyone may write. Both ends of a pipe have the same inode. */
static WF_STATE struct relay {
    uint32_t inode;
    uint32_t unread; /* bytes that Gs have written */
    bool prompt;     /* the reader's latest wait was short, and a G ended it */
} WF_OWN_LINE relays[RELAYS];

static struct relay *relay_of(const struct wf_descriptor *pipe) {
    struct relay *relay = &relays[pipe->inode % RELAYS];
    return wf_load(&relay->inode) == pipe->inode ? relay : NULL;
}

int64_t wf_relay_await(struct wf_g *g, struct wf_descriptor *pipe, int fd) {
    struct relay *relay = relay_of(pipe);
    if (relay && wf_load(&relay->unread)) return 0;
    if (!relay || !wf_load(&relay->prompt)) return wf_stamp();
    wf_descriptor_mute(g, pipe, fd); /* or each write would wake the poller */
    if (wf_wait_while(g, &relay->unread, 0, wf_deadline_after(LONGEST_DELAY_NS)) != WF_WOKEN)
        wf_store(&relay->prompt, false);
    return 0;
}

void wf_relay_read(const struct wf_descriptor *pipe, long result, int64_t began) {
    struct relay *relay = relay_of(pipe);
    bool short_wait = began && wf_stamp() - began < LONGEST_DELAY_NS / 2;
    if (relay) {
        uint32_t unread = wf_load(&relay->unread);
        if (began) wf_store(&relay->prompt, short_wait && unread);
        wf_store(&relay->unread, result > 0 && result < unread ? unread - (uint32_t)result : 0);
    } else if (short_wait) {
        relays[pipe->inode % RELAYS] = (struct relay){.inode = pipe->inode};
    }
}

void wf_relay_written(struct wf_m *self, const struct wf_descriptor *pipe, long result) {
    struct relay *relay = relay_of(pipe);
    if (!relay || result <= 0) return;
    wf_store(&relay->unread, wf_load(&relay->unread) + (uint32_t)result);
    if (wf_load(&relay->prompt)) wf_wake_one(self, (uintptr_t)&relay->unread);
}
