#include "host/sort/device_sort.h"

#include "host/base/threads.h"

enum { MERGED_PAIRS = 1 << 16 };

// Two sorted pieces, of which the second starts at `middle`.
typedef struct PieceMerge {
    SortPairs pairs;
    SortPairs spare;
    size_t middle;
    size_t count;
} PieceMerge;

// How many of the first `merged` pairs come from the first piece, which wins ties.
static size_t taken_from_first(const PieceMerge *merge, size_t merged) {
    const uint64_t *codes = merge->pairs.codes;
    size_t low = merged - MIN(merged, merge->count - merge->middle);
    for (size_t high = MIN(merged, merge->middle); low < high;) {
        size_t taken = low + (high - low) / 2;
        if (codes[taken] <= codes[merge->middle + merged - taken - 1])
            low = taken + 1;
        else
            high = taken;
    }
    return low;
}

static void merge_task(void *context, size_t task) {
    const PieceMerge *merge = context;
    const uint64_t *codes = merge->pairs.codes;
    size_t first = task * MERGED_PAIRS, end = MIN(first + MERGED_PAIRS, merge->count);
    size_t left = taken_from_first(merge, first), right = merge->middle + first - left;
    for (size_t to = first; to < end; to++) {
        bool takes_left =
            left < merge->middle && (right == merge->count || codes[left] <= codes[right]);
        size_t from = takes_left ? left++ : right++;
        merge->spare.codes[to] = codes[from];
        merge->spare.rows[to] = merge->pairs.rows[from];
    }
}

static void copy_back_task(void *context, size_t task) {
    const PieceMerge *merge = context;
    size_t first = task * MERGED_PAIRS, count = MIN(merge->count - first, MERGED_PAIRS);
    memcpy(merge->pairs.codes + first, merge->spare.codes + first, count * sizeof(uint64_t));
    memcpy(merge->pairs.rows + first, merge->spare.rows + first, count * sizeof(uint32_t));
}

bool device_sort(DeviceSort *device, SortPairs pairs, SortPairs spare, uint32_t count,
                 unsigned threads, Error *error) {
    pthread_mutex_lock(&device->lock);
    bool sorted =
        device->backend->ops->sort(device->backend, pairs.codes, pairs.rows, count, error);
    pthread_mutex_unlock(&device->lock);
    if (sorted || error->kind != ERROR_DEVICE_MEMORY || count <= TILE_ROWS)
        return sorted;
    uint32_t middle = count / 2;
    TRY(device_sort(device, pairs, spare, middle, threads, error) &&
        device_sort(device, pairs_from(pairs, middle), spare, count - middle, threads, error));
    PieceMerge merge = {pairs, spare, middle, count};
    parallel_each(divide_up(count, MERGED_PAIRS), threads, merge_task, &merge);
    parallel_each(divide_up(count, MERGED_PAIRS), threads, copy_back_task, &merge);
    return true;
}
