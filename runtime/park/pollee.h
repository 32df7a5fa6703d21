/* Parking on a descriptor. poll/netpoll.h has the protocol. */
#ifndef WF_PARK_POLLEE_H
#define WF_PARK_POLLEE_H

#include "runtime/park/wait.h"
#include "runtime/poll/netpoll.h"

/* Parks until the direction's count of events has moved on from `seen`. */
enum wf_wake wf_pollee_wait(struct wf_g *g, struct wf_pollee *pollee, enum wf_direction direction,
                            uint32_t seen, struct wf_deadline deadline);

/* Acts as an event would, for one more reader or writer. */
void wf_pollee_pass(struct wf_m *self, struct wf_pollee *pollee, enum wf_direction direction);

/* Wakes every G that waits for it or watches it. */
void wf_pollee_wake_all(struct wf_m *self, struct wf_pollee *pollee);

#endif
