#include "runtime/mem/ranges.h"

#include "runtime/base/text.h"

static size_t size_for(size_t capacity) {
    return wf_round_up(sizeof(struct wf_ranges) + capacity * sizeof(struct wf_range), WF_PAGE);
}

struct wf_ranges *wf_ranges_copy(const struct wf_ranges *old, size_t capacity) {
    struct wf_ranges *ranges = wf_pages_map(size_for(capacity));
    if (!ranges) return NULL;
    ranges->capacity = (size_for(capacity) - sizeof *ranges) / sizeof(struct wf_range);
    ranges->count = old ? old->count : 0;
    if (old) __builtin_memcpy(ranges->at, old->at, old->count * sizeof(struct wf_range));
    return ranges;
}

void wf_ranges_free(struct wf_ranges *ranges) {
    wf_pages_unmap(ranges, size_for(ranges->capacity));
}

void wf_ranges_change(struct wf_ranges *ranges, struct wf_range range, bool present) {
    size_t first = wf_ranges_search(ranges, range.start), after = first, count = 0;
    while (after < ranges->count && ranges->at[after].start < range.end) after++;
    struct wf_range pieces[3];
    if (first < after && ranges->at[first].start < range.start)
        pieces[count++] = (struct wf_range){ranges->at[first].start, range.start};
    if (present) pieces[count++] = range;
    if (first < after && ranges->at[after - 1].end > range.end)
        pieces[count++] = (struct wf_range){range.end, ranges->at[after - 1].end};
    if (first + count != after)
        __builtin_memmove(&ranges->at[first + count], &ranges->at[after],
                          (ranges->count - after) * sizeof range);
    __builtin_memcpy(&ranges->at[first], pieces, count * sizeof range);
    wf_store(&ranges->count, ranges->count + count - (after - first));
}

const char *wf_range_parse(const char *line, struct wf_range *range) {
    const char *at = wf_parse(line, 16, &range->start);
    at = at && *at == '-' ? wf_parse(at + 1, 16, &range->end) : NULL;
    return at && *at == ' ' ? at + 1 : NULL;
}
