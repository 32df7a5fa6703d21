/* Gs that have used up a slice and wait for the next. Each waits at the P that ran it, whose CPU
 * has its memory in the cache. Any P may take it. */
#ifndef WF_POLICY_HOGS_H
#define WF_POLICY_HOGS_H

#include "runtime/core/types.h"

/* For the M that is leaving g. */
void wf_queue_hog(struct wf_p *p, struct wf_g *g);

/* The hog whose turn it is, or NULL. With `may_run_on`, the caller's own G is a hog that could
 * simply have another slice. */
struct wf_g *wf_take_hog(struct wf_m *m, bool may_run_on);

#endif
