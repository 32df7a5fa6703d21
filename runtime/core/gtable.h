/* Every G there has ever been, and the virtual tids that name them.
 *
 * A tid is a generation above an index, which puts it in [2^22, 2^28): beyond the kernel's own,
 * and small enough to be encoded as a CPU clock. An index that has used all its generations rests
 * in a queue, so a tid comes round again no sooner than it would natively.
 *
 * Programs take a tid to be unique on the machine, so all processes share the indices, of which
 * there are as many as the kernel has ids. Each slab of Gs takes one block of them, by locking the
 * byte at that number in the poller's file. Every epoll set on the machine has the same inode, so
 * the kernel grants the byte to one process, until that one exits or execs. A lock on a named file
 * would need a descriptor of its own, and a name that every chroot and container has. */
#ifndef WF_CORE_GTABLE_H
#define WF_CORE_GTABLE_H

#include "runtime/core/types.h"

#define WF_FIRST_VIRTUAL_TID (1 << 22)

/* At start-up. The first is false if there is no memory. The main G has no tid yet. */
bool wf_gtable_init(void);
struct wf_g *wf_g_take_main(struct wf_m *self);

/* A G that has a tid and has not started, or NULL. The caller fills in frame.regs and
 * context.tls; its own fields after the struct wf_g are as the last user left them. */
struct wf_g *wf_g_new(struct wf_g *parent);

/* Takes back one that will not be started. */
void wf_g_discard(struct wf_m *self, struct wf_g *g);

/* The live G with this tid, or NULL. It may exit at any time: check its tid under a lock. */
struct wf_g *wf_g_find(long tid);

/* The first live G whose index is at least *index, which is then moved past it. */
struct wf_g *wf_g_next(uint32_t *index);

/* Where the Gs are, for a reader in another process. No field changes after start-up. */
struct wf_g_table {
    char **slabs;
    const uint32_t *count; /* a multiple of slab_gs */
    uint32_t slab_gs, stride;
};
struct wf_g_table wf_g_table(void);

#endif
