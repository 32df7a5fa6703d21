#include "shim/io/file.h"

#include "runtime/mem/pool.h"
#include "runtime/park/pollee.h"
#include "shim/io/closing.h"

static WF_STATE struct wf_pool pool;
static WF_STATE uint32_t waited_for WF_OWN_LINE; /* atomic */

/* The counts of events go on from the record's last use, for which some may still come. */
static struct wf_file *new_file(struct wf_m *self, int fd) {
    struct wf_file *file = wf_pool_alloc(&pool, self->shard, sizeof *file);
    if (!file) return NULL;
    file->pollee.registered = 0;
    wf_store(&file->pollee.hung_up, false);
    file->mode[WF_INPUT].known = file->mode[WF_OUTPUT].known = 0;
    file->hidden = file->evicted = file->counted = false;
    file->fd = fd;
    file->users = 1;
    return file;
}

struct wf_file *wf_file_join(struct wf_m *self, struct wf_descriptor *descriptor, int fd,
                             uint32_t generation, enum wf_kind kind) {
    struct wf_file *file = NULL;
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    /* A number that is being closed has no kind. */
    if (wf_likely(descriptor->generation == generation && descriptor->kind == kind)) {
        if (wf_unlikely(!descriptor->file)) wf_store_release(&descriptor->file, new_file(self, fd));
        if ((file = descriptor->file)) wf_add(&file->users, 1);
    }
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    return file;
}

bool wf_file_hold_locked(struct wf_file *file) {
    uint32_t users = wf_load(&file->users);
    while (users && !wf_cas(&file->users, &users, users + 1)) continue;
    return users;
}

void wf_file_leave(struct wf_g *g, struct wf_file *file) {
    if (wf_likely(wf_add(&file->users, -1) > 1)) return;
    if (file->hidden) wf_hidden_close(wf_thread_of(g), file);
    if (file->counted) wf_add(&waited_for, -1);
    wf_pool_put(&pool, g->m->shard, &file->link);
}

int wf_file_block(struct wf_file *file) {
    wf_store(&file->blocked_at, wf_stamp());
    wf_add(&file->blocked, 1); /* a closer sees both, or we see the new number */
    return wf_load(&file->fd);
}

void wf_file_unblock(struct wf_file *file) {
    wf_add(&file->blocked, -1);
}

bool wf_file_register_slow(struct wf_file *file, enum wf_direction direction) {
    wf_lock(&file->lock, WF_RANK_DESCRIPTOR);
    bool registered =
        !file->evicted && !wf_pollee_register(&file->pollee, file->fd, 1U << direction);
    if (registered && !file->counted) {
        file->counted = true;
        wf_add(&waited_for, 1);
    }
    wf_unlock(&file->lock, WF_RANK_DESCRIPTOR);
    return registered;
}

/* A G joins and then looks at `registered`. So either it is counted here, or it finds no bit set
 * and waits for the lock. */
bool wf_file_mute(struct wf_file *file, unsigned own) {
    if (wf_file_has_others(file, own)) return false;
    if (!wf_load(&file->pollee.registered)) return true;
    wf_lock(&file->lock, WF_RANK_DESCRIPTOR);
    uint8_t directions = wf_swap(&file->pollee.registered, 0);
    bool alone = !wf_file_has_others(file, own);
    if (alone && directions) wf_pollee_remove(file->fd);
    if (!alone) wf_store(&file->pollee.registered, directions);
    wf_unlock(&file->lock, WF_RANK_DESCRIPTOR);
    return alone;
}

void wf_descriptor_mute(struct wf_g *g, struct wf_descriptor *descriptor, int fd) {
    uint32_t generation = wf_load_acquire(&descriptor->generation);
    struct wf_file *file = wf_load_acquire(&descriptor->file);
    if (!file || !wf_load(&file->pollee.registered)) return;
    if (!(file = wf_file_join(g->m, descriptor, fd, generation, WF_FD_PIPE))) return;
    wf_file_mute(file, 1);
    wf_file_leave(g, file);
}

void wf_file_evict(struct wf_thread *thread, struct wf_file *file) {
    wf_lock(&file->lock, WF_RANK_DESCRIPTOR);
    wf_store(&file->evicted, true);
    if (wf_swap(&file->pollee.registered, 0) && !wf_is_filtered(thread)) wf_pollee_remove(file->fd);
    wf_unlock(&file->lock, WF_RANK_DESCRIPTOR);
    wf_pollee_wake_all(thread->g.m, &file->pollee);
}

void wf_file_lost(struct wf_thread *thread, struct wf_file *file, bool held) {
    wf_store(&file->hidden, false);
    wf_store(&file->fd, -1);
    wf_file_evict(thread, file);
    if (held) wf_file_leave(&thread->g, file);
}

/* A set that another G has just demoted may still be in the poller, so it is evicted again. */
bool wf_set_unnest(struct wf_thread *thread, struct wf_descriptor *descriptor) {
    wf_descriptor_demote(descriptor, WF_FD_SET, WF_FD_ANONYMOUS);
    if (wf_load(&descriptor->kind) != WF_FD_ANONYMOUS) return false;
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    struct wf_file *file = descriptor->file;
    bool held = file && descriptor->kind == WF_FD_ANONYMOUS && wf_file_hold_locked(file);
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (!held) return false;
    wf_file_evict(thread, file);
    wf_file_leave(&thread->g, file);
    return true;
}

bool wf_sets_unnest_all(struct wf_thread *thread) {
    bool any = false;
    WF_EACH_KNOWN(fd, 0, ~0U) any |= wf_set_unnest(thread, wf_descriptor_find(fd));
    return any;
}

unsigned wf_files_waited_for(void) {
    return wf_load(&waited_for);
}
