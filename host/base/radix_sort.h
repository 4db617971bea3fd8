// Sorting 64-bit codes, and a row number with each. Ties keep their order.
#pragma once

#include "host/base/memory.h"

typedef struct SortPairs {
    uint64_t *codes;
    uint32_t *rows;
} SortPairs;

static inline SortPairs pairs_from(SortPairs pairs, size_t first) {
    SortPairs rest = {pairs.codes + first, pairs.rows + first};
    return rest;
}

// Takes as much memory again while it runs.
MUST_USE bool radix_sort(SortPairs pairs, uint32_t count, unsigned threads, Memory *memory,
                         Error *error);

// The same, given room for `count` more pairs, which it overwrites.
void radix_sort_using(SortPairs pairs, SortPairs spare, uint32_t count, unsigned threads);
