/* Pipes between two Gs of this process.
 *
 * A reader that finds its pipe empty pays for a failed read and a trip to the poller, as much again
 * as the hand-off itself. So one whose pipe has lately been fed by another G, and seems empty now,
 * puts its read off until that G writes. All of this is guesswork, and harmless when wrong: the
 * read is merely made a moment later. */
#ifndef WF_IO_RELAY_H
#define WF_IO_RELAY_H

#include "shim/io/file.h"

/* Before and after a read. The second takes what the first returned. */
int64_t wf_relay_await(struct wf_g *g, struct wf_descriptor *pipe, int fd);
void wf_relay_read(const struct wf_descriptor *pipe, long result, int64_t began);

void wf_relay_written(struct wf_m *self, const struct wf_descriptor *pipe, long result);

#endif
