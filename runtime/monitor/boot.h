/* Starting the runtime, and forgetting it in a child.
 *
 * Starting has two halves, so that a host on which it cannot work keeps its native threads. The
 * first does all that can fail, and can be undone. The second cannot fail. */
#ifndef WF_MONITOR_BOOT_H
#define WF_MONITOR_BOOT_H

#include "runtime/core/state.h"

/* How a cause starts if it may pass. */
#define WF_SHORTAGE "the process is short of "

/* Does all that can fail, with every signal blocked and while the process has one task. Returns
 * the G that the caller is about to become, or NULL with the cause in *why and nothing changed. */
struct wf_g *wf_runtime_prepare(const struct wf_config *config, const char **why);

/* Makes the caller that G, once the signal handlers are in place. Returns as from wf_enter. */
void wf_runtime_start(struct wf_g *main);

/* In a fork child: forgets the runtime. */
void wf_runtime_forget(void);

#endif
