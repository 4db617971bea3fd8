// The runs of one sorter.
#pragma once

#include "host/sort/merge.h"

// Both have the same memory, and start empty.
typedef struct RunSet {
    SpillFile file;
    Buffer runs;
} RunSet;

static inline size_t run_set_count(const RunSet *set) {
    return set->runs.size / sizeof(SortedRun);
}

// One thread at a time. It takes the run, and frees it unless it `is_whole` and can be kept.
MUST_USE bool run_set_add(RunSet *set, SortedRun *run, bool is_whole, Error *error);

// Opens `merge`, whose settings the caller has made, on all the runs. If those are too many, it
// first merges some into longer ones, with pages of this size.
MUST_USE bool run_set_merge(RunSet *set, size_t page_bytes, RunMerge *merge, Error *error);

void run_set_free(RunSet *set);
