// Merges runs in rounds, each of which fits in memory and is sorted there by all the threads.
#pragma once

#include "host/sort/record_sort.h"
#include "host/sort/run.h"

typedef struct RunCursor RunCursor;

typedef struct RunMerge {
    // The caller sets these, and zeroes the rest.
    const SortLayout *layout;
    SpillFile *file;
    SortWorkers workers;
    size_t budget;

    Arena arena;
    RunCursor *heap; // of the runs that have unread pages
    size_t heap_count;
    size_t unopened_count; // the runs after those, of which no page has been read
    Arena round;
    SortList sorted; // all the round's records
    Arena leftovers[2];
    unsigned turn;
} RunMerge;

// The runs are borrowed, and none is empty. On failure too, it needs run_merge_close.
MUST_USE bool run_merge_open(RunMerge *merge, const SortedRun *runs, size_t count, Error *error);
void run_merge_close(RunMerge *merge);

// The next records, perhaps none, which last until the next call. The caller has used the first
// `used` of those before, and gets the others again.
MUST_USE bool run_merge_next(RunMerge *merge, size_t used, SortList *list, Error *error);

// Whether those were the last.
static inline bool run_merge_has_ended(const RunMerge *merge) {
    return !merge->heap_count;
}
