#include "shim/observe/waits.h"

#include "shim/core/mutex_kind.h"
#include "shim/futex/futex.h"

/* The low bits of a futex's key; an unflagged futex may be a join or a robust mutex. */
#define KEY_FLAGS (1UL | WF_KEY_PI)

bool wf_wait_may_have_holder(uint64_t wait) {
    enum wf_wait_kind kind = wf_kind_of_wait(wait);
    return kind == WF_FOR_MUTEX || kind == WF_FOR_RWLOCK ||
           (kind == WF_FOR_WORD && wait & KEY_FLAGS);
}

static int peek_int(wf_peek *peek, uintptr_t address) {
    int value = 0;
    return peek(&value, address, sizeof value) ? value : 0;
}

/* The thread whose end clears `word`. That lies at the same place in every thread's TLS. */
static int joined_thread(const struct wf_thread *joiner, uintptr_t word, intptr_t frame_offset,
                         wf_peek *peek) {
    uintptr_t tls = word - ((uintptr_t)joiner->clear_tid - joiner->g.context.tls);
    uintptr_t target = 0, cleared = 0;
    bool found = peek(&target, tls + frame_offset, sizeof target) &&
                 peek(&cleared, target + offsetof(struct wf_thread, clear_tid), sizeof cleared) &&
                 cleared == word;
    return found ? peek_int(peek, target + offsetof(struct wf_g, tid)) : 0;
}

static int robust_owner(uintptr_t word, wf_peek *peek) {
    pthread_mutex_t mutex;
    bool robust = peek(&mutex, word, sizeof mutex) && wf_mutex_kind(&mutex) & WF_MUTEX_ROBUST &&
                  (mutex.__data.__lock & FUTEX_TID_MASK) == mutex.__data.__owner;
    return robust ? mutex.__data.__owner : 0;
}

struct wf_wait wf_describe_wait(const struct wf_thread *thread, intptr_t frame_offset,
                                wf_peek *peek) {
    uint64_t label = wf_load(&thread->g.wait);
    struct wf_wait wait = {wf_kind_of_wait(label), label & WF_WAIT_KEY_MASK, 0};
    if (wait.kind == WF_FOR_WORD || wait.kind == WF_FOR_BARRIER) wait.object &= ~KEY_FLAGS;
    if (!wf_wait_may_have_holder(label)) return wait;
    if (wait.kind == WF_FOR_MUTEX) {
        wait.holder = peek_int(peek, wait.object + offsetof(pthread_mutex_t, __data.__owner));
    } else if (wait.kind == WF_FOR_RWLOCK) {
        wait.holder = peek_int(peek, wait.object + offsetof(pthread_rwlock_t, __data.__cur_writer));
    } else if (label & WF_KEY_PI) {
        wait.kind = WF_FOR_MUTEX;
        wait.holder = peek_int(peek, wait.object) & FUTEX_TID_MASK;
    } else if ((wait.holder = joined_thread(thread, wait.object, frame_offset, peek))) {
        wait.kind = WF_FOR_JOIN;
    } else if ((wait.holder = robust_owner(wait.object, peek))) {
        wait.kind = WF_FOR_MUTEX;
    }
    return wait;
}
