// Sorts records that are in memory.
#pragma once

#include "host/sort/device_sort.h"
#include "host/sort/record.h"

// What a sort takes for each record: its address twice, and two pairs of a code and a number.
enum { SORT_BYTES_PER_ROW = 32 };

// The most records of one sort.
#define MOST_SORTED_ROWS ((size_t)1 << 31)

static inline size_t block_cost(SortBlock block) {
    return block.size + (size_t)block.rows * SORT_BYTES_PER_ROW;
}

typedef struct SortWorkers {
    unsigned threads;
    DeviceSort *device; // optional
} SortWorkers;

// The blocks change places. `sorted` is in `arena`, and points into them.
MUST_USE bool records_sort(const SortLayout *layout, SortBlock *blocks, size_t count,
                           SortWorkers workers, Arena *arena, SortList *sorted, Error *error);
