/* The one view of its state that the library publishes.
 *
 * It only points at the runtime's own records, so keeping it costs nothing. The weft command is
 * built from the same headers, and reads those records from outside while the program runs on. */
#ifndef WF_OBSERVE_VIEW_H
#define WF_OBSERVE_VIEW_H

#include "shim/core/thread.h"

#define WF_VIEW_MAGIC "weft's own view"

/* Tells builds of one version apart by their records. */
#define WF_VIEW_LAYOUT                                                                             \
    (sizeof(struct wf_thread) ^ sizeof(struct wf_m) << 8 ^ sizeof(struct wf_p) << 16 ^             \
     sizeof(struct wf_sched) << 24 ^ offsetof(struct wf_g, park) << 32 ^                           \
     offsetof(struct wf_thread, name) << 38 ^ offsetof(struct wf_m, next) << 44 ^                  \
     (uint64_t)WF_WAIT_KINDS << 56)

/* Written only while the process has one thread. */
struct wf_view {
    /* These four are the same in every version. */
    char magic[16];
    const struct wf_view *self;
    char version[32];
    uint64_t layout;

    const struct wf_process *process;
    const struct wf_sched *sched;
    const struct wf_record *record;

    /* Valid while process->awake. */
    struct wf_g_table gs;
    const uint64_t *stamp_scale;
    const int64_t *stamp_offset;
    int64_t woke_at;       /* a stamp */
    intptr_t frame_offset; /* of wf_current_frame from a thread's TLS base */
};

extern struct wf_view weft_view __attribute__((visibility("default")));

#endif
