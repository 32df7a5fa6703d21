/* Every function that takes a handle has an answer for NULL. */
#include "expect.h"

#define IS_INVALID(made) (errno = 0, !(made) && errno == EINVAL)

static void check_channels(void) {
    int element = 0;
    weft_case never = weft_chan_recv_case(NULL, &element);
    EXPECT(weft_chan_try_send(NULL, &element) == EAGAIN);
    EXPECT(weft_chan_try_recv(NULL, &element) == EAGAIN);
    EXPECT(weft_chan_close(NULL) == EINVAL);
    EXPECT(weft_chan_len(NULL) == 0 && weft_chan_cap(NULL) == 0);
    EXPECT(weft_select(&never, 1, WEFT_DEFAULT) == -EAGAIN);
    EXPECT(weft_select(NULL, 1, WEFT_DEFAULT) == -EINVAL);
    weft_chan_free(NULL);
}

static void check_timers(void) {
    EXPECT(!weft_timer_chan(NULL));
    EXPECT(!weft_timer_stop(NULL));
    EXPECT(weft_timer_reset(NULL, WEFT_SECOND) == EINVAL);
    weft_timer_free(NULL);
}

static void check_contexts(void) {
    static char key;
    EXPECT(IS_INVALID(weft_context_with_value(NULL, &key, NULL)));
    EXPECT(IS_INVALID(weft_context_with_value(weft_context_background(), NULL, NULL)));
    EXPECT(IS_INVALID(weft_context_with_cancel(NULL)));
    EXPECT(IS_INVALID(weft_context_with_deadline(NULL, 0)));
    EXPECT(IS_INVALID(weft_context_with_timeout(NULL, 0)));
    EXPECT(weft_context_cancel(NULL) == EINVAL);
    EXPECT(weft_context_err(NULL) == EINVAL);
    EXPECT(!weft_context_done(NULL) && !weft_context_value(NULL, &key));
    EXPECT(weft_context_deadline(NULL) == WEFT_FOREVER);
    weft_context_free(NULL);
}

static void check_semaphores(void) {
    weft_semaphore semaphore;
    EXPECT(weft_semaphore_init(&semaphore, 1) == 0);
    EXPECT(weft_semaphore_acquire(&semaphore, NULL, 1) == EINVAL);
    EXPECT(weft_semaphore_init(NULL, 1) == EINVAL);
    EXPECT(weft_semaphore_acquire(NULL, weft_context_background(), 1) == EINVAL);
    EXPECT(weft_semaphore_try_acquire(NULL, 1) == EINVAL);
    EXPECT(weft_semaphore_release(NULL, 1) == EINVAL);
}

int main(void) {
    weft_waitgroup group = {0};
    EXPECT(weft_procs() > 0 && weft_counter(NULL) == -1);
    EXPECT(weft_go(NULL, NULL) == EINVAL && weft_waitgroup_go(&group, NULL, NULL) == EINVAL);
    check_channels();
    check_timers();
    check_contexts();
    check_semaphores();
    return 0;
}
