#include "host/io/remote/ranges.h"

#include <stdlib.h>

// Ranges become one if the gap is this small, or a small share of what is needed.
#define FREE_GAP_BYTES 256
#define GAP_MAX_BYTES (512 * KIB)
enum { GAP_SHARE = 8 };

void copy_overlap(ByteRange from, const char *bytes, ByteRange to, char *out) {
    uint64_t start = MAX(from.offset, to.offset), end = MIN(end_of(from), end_of(to));
    if (start < end)
        memcpy(out + (start - to.offset), bytes + (start - from.offset), end - start);
}

static int compare_offsets(const void *a, const void *b) {
    uint64_t left = ((const ByteRange *)a)->offset, right = ((const ByteRange *)b)->offset;
    return (left > right) - (left < right);
}

size_t merge_ranges(ByteRange *ranges, size_t count, uint64_t object_size) {
    size_t merged = 0;
    uint64_t needed = 0, gaps = 0; // in the last that is merged
    qsort(ranges, count, sizeof *ranges, compare_offsets);
    for (size_t i = 0; i < count && ranges[i].offset < object_size; i++) {
        ByteRange next = {ranges[i].offset, MIN(ranges[i].size, object_size - ranges[i].offset)};
        uint64_t end = merged ? end_of(ranges[merged - 1]) : 0,
                 gap = next.offset - MIN(end, next.offset);
        if (!next.size)
            continue;
        if (merged && (gap <= FREE_GAP_BYTES ||
                       (gap <= GAP_MAX_BYTES && gaps + gap <= (needed + next.size) / GAP_SHARE))) {
            ranges[merged - 1].size = MAX(end, end_of(next)) - ranges[merged - 1].offset;
            gaps += gap;
        } else {
            ranges[merged++] = next;
            gaps = 0;
        }
        needed = ranges[merged - 1].size - gaps;
    }
    return merged;
}
