/* The life of an M: a raw clone that glibc knows nothing of.
 *
 * One mapping holds its stack, its signal stack and its record. The signal stack starts with a
 * pointer to the record, which is how a handler finds its M whatever FS and GS hold.
 *
 * An M is in one of these states, and whoever has moved it out of a list owns it:
 *
 *   new      -> working   its maker gives it a P, a G or an errand, and posts its note
 *   working  -> idle      the M itself, in wf_m_rest
 *   idle     -> working   whoever takes it from the idle list, as for a new one
 *   idle     -> ended     sysmon, with wf_m_retire; a dedicated M ends with its G
 *
 * The record of an ended M is used again only once the kernel has cleared its tid, by when its
 * task has left the stack. */
#ifndef WF_TASK_MACHINE_H
#define WF_TASK_MACHINE_H

#include "runtime/core/types.h"

#include <sched.h>

#define WF_M_CLONE_FLAGS                                                                           \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

/* A record without a task, or NULL if there is no memory. */
struct wf_m *wf_m_new(void);

/* Makes the calling task that M, and has it run body(m) when it first switches to the M's own
 * stack. Returns 0 or -errno. */
long wf_m_take_task(struct wf_m *m, void (*body)(void *));

/* Whether `self` can make Ms. A bound M's task has state that a new M must not inherit. */
bool wf_m_may_spawn(const struct wf_m *self);

/* A new M that will run `body`, which waits for the M's note. The usual one is wf_sched.m_body.
 * NULL if the kernel refuses, or while Ms are frozen. */
struct wf_m *wf_m_spawn(struct wf_m *self, void (*body)(struct wf_m *));

/* An idle M, or NULL. The caller gives it a P or a G, and posts its note. */
struct wf_m *wf_m_take_idle(void);

/* Likewise, but makes one if need be. That may block the calling M until sysmon has done so. */
struct wf_m *wf_m_take_clean(struct wf_m *self);

/* Lists the calling M as idle, and sleeps until it has been given work. */
void wf_m_rest(struct wf_m *m);

/* Tells an M that waits for its note to end. */
static inline void wf_m_retire(struct wf_m *m) {
    m->retire = true;
    wf_note_post(&m->note);
}

_Noreturn void wf_m_exit(struct wf_m *m);

/* For sysmon: ends the Ms beyond one for each P that have long been idle. Returns whether to call
 * again. */
bool wf_ms_retire(int64_t now);

/* While frozen, no M is made. Freezing waits for those that are being made. */
void wf_ms_freeze(bool frozen);

/* For a signal handler: the M that it runs on, or NULL in another task. */
struct wf_m *wf_m_interrupted(const ucontext_t *context);

/* Where weft's own system calls come from, which the kernel does not send to the gate. */
struct wf_text {
    uintptr_t start;
    size_t size;
};
struct wf_text wf_own_text(void);

#endif
