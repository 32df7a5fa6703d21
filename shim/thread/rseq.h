/* Restartable sequences. They work only for a thread that the kernel schedules, so a thread that
 * registers an area is bound.
 *
 * glibc registers one for every thread, and announces that in __rseq_size. Few programs care, and
 * they cannot all be bound for it. So where no object that the program starts with refers to the
 * announcement, weft withdraws it before any of their code has run: they all see a glibc without
 * rseq, and stay right. Otherwise it stands, and every thread is bound. */
#ifndef WF_THREAD_RSEQ_H
#define WF_THREAD_RSEQ_H

#include "shim/core/thread.h"

/* For the constructor. */
void wf_rseq_withdraw_unless_used(void);

/* Why the main thread must be bound for its area, if it must. Before weft wakes. */
enum wf_binding wf_rseq_binding(void);

/* For a bound thread that is ending, and whose area is about to be freed under its M. */
void wf_rseq_end(struct wf_thread *thread);

#endif
