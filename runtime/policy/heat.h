/* Telling a hot lock: one on which some thread blocks again as soon as a waiter has resumed.
 *
 * Its threads do nothing but pass its cache line about, and run several times faster on one CPU
 * than on two. So its waiters are woken without inviting another P to take them. The bucket keeps
 * the time at which a waiter last resumed, and below that how often in a row this has happened. */
#ifndef WF_POLICY_HEAT_H
#define WF_POLICY_HEAT_H

#include "runtime/arch/user.h"
#include "runtime/policy/ready.h"
#include "runtime/wait/table.h"

#define WF_HEAT_LEVELS 16U
#define WF_BUSY_LOOKS 8
#define WF_HOT_LEVEL 8
#define WF_HOT_GAP_NS (10 * WF_US)
#define WF_COOLING_NS (4 * WF_MS)
#define WF_STAND_BACK_NS (20 * WF_US)

static inline void wf_heat_resumed(struct wf_bucket *bucket) {
    wf_store(&bucket->heat,
             ((uint32_t)wf_stamp() & -WF_HEAT_LEVELS) | wf_load(&bucket->heat) % WF_HEAT_LEVELS);
}

static inline void wf_heat_blocking(struct wf_bucket *bucket) {
    uint32_t heat = wf_load(&bucket->heat), level = heat % WF_HEAT_LEVELS;
    bool soon = (uint32_t)wf_stamp() - (heat - level) < WF_HOT_GAP_NS;
    wf_store(&bucket->heat,
             heat - level + (soon ? level + (level + 1 < WF_HEAT_LEVELS) : level / 2));
}

static inline bool wf_is_hot(const struct wf_bucket *bucket) {
    return wf_load(&bucket->heat) % WF_HEAT_LEVELS >= WF_HOT_LEVEL;
}

/* Whether the lock's word changes while we watch. If not, its holder is not about to let go. */
static inline bool wf_is_busy(const uint32_t *word) {
    uint32_t first = 0, now = 0;
    wf_user_load32(word, &first);
    for (int looks = 0; looks < WF_BUSY_LOOKS; looks++) {
        wf_pause();
        if (!wf_user_load32(word, &now) || now != first) return true;
    }
    return !first;
}

/* For a G that has found the lock taken: leaves a hot one to the other CPU for a while. Returns
 * whether the lock has been changing hands, and so is worth another try before parking. */
static inline bool wf_stand_back(const struct wf_g *g, struct wf_bucket *bucket,
                                 const uint32_t *word) {
    if (!wf_others_running(g) || !wf_is_busy(word)) return false;
    wf_heat_blocking(bucket);
    if (wf_is_hot(bucket)) wf_spin_for(WF_STAND_BACK_NS);
    return true;
}

/* Readies the Gs that a release has claimed from this bucket. */
static inline void wf_ready_from(struct wf_m *self, const struct wf_bucket *bucket,
                                 struct wf_list *claimed) {
    if (claimed->head && wf_is_hot(bucket) &&
        (uint32_t)wf_stamp() - wf_load(&bucket->heat) < WF_COOLING_NS)
        wf_ready_contenders(self, claimed);
    else
        wf_ready_all(self, claimed);
}

#endif
