#include "shim/io/descriptor.h"

#include "runtime/fd/own_fd.h"
#include "runtime/mem/pages.h"
#include "shim/io/file.h"

#define LEAF_SIZE 1024U
#define ROOT_SIZE 16384U

/* Every field is atomic. */
static WF_STATE struct {
    void *root;         /* leaves of descriptors */
    uint32_t leaves;    /* none lies beyond this */
    uint32_t epoch;     /* counts the times that files may have reached another process */
    uint32_t unsettled; /* the calls between wf_table_unsettle and wf_table_settle */
    uint32_t settlings; /* counts those that have ended */
    bool any_private;   /* some descriptor was made in this epoch */
    bool any_set;       /* and one of them was an epoll set */
    bool any_hidden;
} table;

static inline struct wf_descriptor *find(int fd) {
    void **root = wf_load_acquire(&table.root);
    if (!root || (unsigned)fd >= ROOT_SIZE * LEAF_SIZE) return NULL;
    struct wf_descriptor *leaf = wf_load_acquire(&root[(unsigned)fd / LEAF_SIZE]);
    return leaf ? &leaf[(unsigned)fd % LEAF_SIZE] : NULL;
}

struct wf_descriptor *wf_descriptor_find(int fd) {
    return find(fd);
}

struct wf_descriptor *wf_descriptor(int fd) {
    struct wf_descriptor *descriptor = find(fd);
    if (wf_likely(descriptor) || (unsigned)fd >= ROOT_SIZE * LEAF_SIZE) return descriptor;
    void **root = wf_pages_ensure(&table.root, ROOT_SIZE * sizeof(void *));
    uint32_t leaf = (unsigned)fd / LEAF_SIZE;
    for (uint32_t known = wf_load(&table.leaves);
         known <= leaf && !wf_cas(&table.leaves, &known, leaf + 1);)
        continue;
    if (root) wf_pages_ensure(&root[leaf], LEAF_SIZE * sizeof *descriptor);
    return find(fd);
}

enum wf_kind wf_known_kind(const struct wf_thread *thread, int fd) {
    const struct wf_descriptor *descriptor = find(fd);
    return descriptor && wf_shares_table(thread) ? wf_load(&descriptor->kind) : WF_FD_UNKNOWN;
}

int wf_descriptor_next_known(unsigned from, unsigned last) {
    for (unsigned fd = from; fd <= last && fd < wf_load(&table.leaves) * LEAF_SIZE; fd++) {
        const struct wf_descriptor *descriptor = find((int)fd);
        if (!descriptor)
            fd |= LEAF_SIZE - 1;
        else if (wf_load(&descriptor->kind) || wf_load(&descriptor->epoch))
            return (int)fd;
    }
    return -1;
}

/* Whether no call is closing it. */
static bool is_steady_locked(const struct wf_descriptor *descriptor) {
    return !descriptor->closers && !wf_load_acquire(&table.unsettled);
}

void wf_table_unsettle(void) {
    wf_add(&table.unsettled, 1);
}

void wf_table_settle(void) {
    wf_add(&table.settlings, 1);
    wf_add(&table.unsettled, -1);
}

enum wf_kind wf_descriptor_classify(const struct wf_thread *thread,
                                    struct wf_descriptor *descriptor, int fd) {
    if (wf_own_which(fd) != WF_OWN_COUNT) return WF_FD_HIDDEN;
    if (fd < 0 || wf_is_filtered(thread)) return WF_FD_ANONYMOUS;
    uint32_t generation = descriptor ? wf_load_acquire(&descriptor->generation) : 0,
             settlings = wf_load_acquire(&table.settlings), inode = 0;
    enum wf_kind kind = wf_kind_ask(fd, &inode);
    if (kind == WF_FD_UNKNOWN) return WF_FD_ANONYMOUS;
    if (!descriptor) return kind;
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (!descriptor->closers && descriptor->generation == generation && !descriptor->kind) {
        wf_store(&descriptor->inode, inode);
        /* Whoever unsettles the table next sees the kind, or we see that it has done so. */
        wf_store_fenced(&descriptor->kind, kind);
        if (!is_steady_locked(descriptor) || wf_load(&table.settlings) != settlings)
            wf_store(&descriptor->kind, WF_FD_UNKNOWN);
    }
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    return kind;
}

bool wf_descriptor_demote(struct wf_descriptor *descriptor, enum wf_kind from, enum wf_kind to) {
    if (wf_load(&descriptor->kind) != from) return false;
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    bool changes = descriptor->kind == from;
    if (changes) wf_store(&descriptor->kind, to);
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    return changes;
}

struct wf_file *wf_descriptor_clear_locked(struct wf_descriptor *descriptor) {
    struct wf_file *file = descriptor->file;
    wf_store(&descriptor->file, NULL);
    wf_store(&descriptor->kind, WF_FD_UNKNOWN);
    wf_store(&descriptor->kept_error, 0);
    wf_store(&descriptor->unpollable, false);
    wf_store(&descriptor->listens, false);
    wf_store(&descriptor->has_run_mask, false);
    wf_store(&descriptor->nonblocking, 0);
    wf_store(&descriptor->epoch, 0);
    wf_store(&descriptor->inode, 0);
    /* Whoever reads the new generation sees no note on the old file. */
    wf_store_release(&descriptor->generation, descriptor->generation + 1);
    return file;
}

void wf_descriptor_inherit_locked(struct wf_descriptor *copy,
                                  const struct wf_descriptor *original) {
    enum wf_kind kind = wf_load(&original->kind);
    wf_store(&copy->epoch, 0);
    if (!is_steady_locked(copy) || kind == WF_FD_HIDDEN || kind == WF_FD_SET) return;
    wf_store(&copy->run_mask, wf_load(&original->run_mask)); /* or the tid */
    wf_store(&copy->has_run_mask, wf_load(&original->has_run_mask));
    wf_store(&copy->inode, wf_load(&original->inode));
    wf_store(&copy->kind, kind);
}

static void raise_flag(bool *flag) {
    if (!wf_load(flag)) wf_store_fenced(flag, true);
}

struct wf_descriptor *wf_descriptor_created(struct wf_thread *thread, long result,
                                            enum wf_kind kind) {
    struct wf_descriptor *descriptor = result < 0 ? NULL : wf_descriptor_for(thread, (int)result);
    if (!descriptor) return NULL;
    raise_flag(&table.any_private);
    if (kind == WF_FD_SET) raise_flag(&table.any_set);
    if (kind == WF_FD_HIDDEN) raise_flag(&table.any_hidden);
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    bool was_hidden = descriptor->kind == WF_FD_HIDDEN;
    struct wf_file *stale = wf_descriptor_clear_locked(descriptor);
    wf_store(&descriptor->births, descriptor->births + 1);
    wf_store(&descriptor->closers, 0);
    if (is_steady_locked(descriptor) || kind >= WF_FD_HIDDEN) {
        wf_store(&descriptor->epoch, wf_load(&table.epoch) + 1);
        wf_store(&descriptor->kind, kind);
    }
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (wf_unlikely(stale))
        wf_file_lost(thread, stale, !was_hidden); /* closed behind the gate's back */
    return descriptor;
}

bool wf_is_private(const struct wf_descriptor *descriptor) {
    return wf_load(&descriptor->epoch) == wf_load(&table.epoch) + 1;
}

void wf_descriptor_shared(struct wf_thread *thread, struct wf_descriptor *descriptor) {
    wf_store(&descriptor->epoch, 0);
    wf_set_unnest(thread, descriptor);
}

void wf_table_shared(struct wf_thread *thread) {
    if (wf_load(&table.any_private) && wf_swap(&table.any_private, false)) wf_add(&table.epoch, 1);
    if (wf_load(&table.any_set) && wf_swap(&table.any_set, false)) wf_sets_unnest_all(thread);
}

bool wf_is_hidden(const struct wf_thread *thread, int fd) {
    return wf_own_which(fd) != WF_OWN_COUNT || wf_known_kind(thread, fd) == WF_FD_HIDDEN;
}

void wf_hidden_close_all(void) {
    if (!table.any_hidden) return;
    WF_EACH_KNOWN(fd, 0, ~0U) if (find(fd)->kind == WF_FD_HIDDEN) wf_sys(close, fd);
}
