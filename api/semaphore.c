/* The weighted semaphore. A request waits on a channel of its own, so that it can wait for a
 * context too. The semaphore's mutex guards its other fields and its requests. */
#include "api/chan.h"

struct weft_semaphore_request {
    struct weft_semaphore_request *next, *previous;
    int64_t weight;
    weft_chan granted; /* closed once it holds its weight */
};

int weft_semaphore_init(weft_semaphore *semaphore, int64_t size) {
    if (!semaphore || size < 0) return EINVAL;
    *semaphore = (weft_semaphore){.size_ = size};
    return 0;
}

static bool take_locked(weft_semaphore *semaphore, int64_t weight) {
    if (weight > semaphore->size_ - semaphore->held_) return false;
    semaphore->held_ += weight;
    return true;
}

static void unlink_locked(weft_semaphore *semaphore, struct weft_semaphore_request *request) {
    *(request->previous ? &request->previous->next : &semaphore->first_) = request->next;
    *(request->next ? &request->next->previous : &semaphore->last_) = request->previous;
}

static void grant_locked(weft_semaphore *semaphore) {
    for (struct weft_semaphore_request *first;
         (first = semaphore->first_) && take_locked(semaphore, first->weight);) {
        unlink_locked(semaphore, first);
        wf_chan_close(&first->granted);
    }
}

static int wait_locked(weft_semaphore *semaphore, weft_context *context, int64_t weight) {
    struct weft_semaphore_request request = {.previous = semaphore->last_, .weight = weight};
    *(request.previous ? &request.previous->next : &semaphore->first_) = &request;
    semaphore->last_ = &request;
    weft_mutex_unlock(&semaphore->mutex_);
    weft_case cases[] = {weft_chan_recv_case(&request.granted, NULL),
                         weft_chan_recv_case(weft_context_done(context), NULL)};
    weft_select(cases, wf_count(cases), WEFT_FOREVER);
    weft_mutex_lock(&semaphore->mutex_);

    int error = weft_context_err(context);
    if (!request.granted.closed)
        unlink_locked(semaphore, &request);
    else if (error)
        semaphore->held_ -= weight;
    if (error) grant_locked(semaphore); /* it may have been all that held the others off */
    return error;
}

int weft_semaphore_acquire(weft_semaphore *semaphore, weft_context *context, int64_t weight) {
    if (!semaphore || !context || weight < 0) return EINVAL;
    /* A request that can never be granted must not hold the others off. */
    if (weight > semaphore->size_) weft_chan_recv(weft_context_done(context), NULL);
    int error = weft_context_err(context);
    if (error) return error;
    weft_mutex_lock(&semaphore->mutex_);
    if (semaphore->first_ || !take_locked(semaphore, weight))
        error = wait_locked(semaphore, context, weight);
    weft_mutex_unlock(&semaphore->mutex_);
    return error;
}

int weft_semaphore_try_acquire(weft_semaphore *semaphore, int64_t weight) {
    if (!semaphore || weight < 0) return EINVAL;
    weft_mutex_lock(&semaphore->mutex_);
    bool taken = !semaphore->first_ && take_locked(semaphore, weight);
    weft_mutex_unlock(&semaphore->mutex_);
    return taken ? 0 : EAGAIN;
}

int weft_semaphore_release(weft_semaphore *semaphore, int64_t weight) {
    if (!semaphore || weight < 0) return EINVAL;
    weft_mutex_lock(&semaphore->mutex_);
    bool held = weight <= semaphore->held_;
    if (held) semaphore->held_ -= weight;
    grant_locked(semaphore);
    weft_mutex_unlock(&semaphore->mutex_);
    return held ? 0 : EPERM;
}
