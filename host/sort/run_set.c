#include "host/sort/run_set.h"

static SortedRun *runs_of(const RunSet *set) {
    return (SortedRun *)set->runs.data;
}

bool run_set_add(RunSet *set, SortedRun *run, bool is_whole, Error *error) {
    bool added = is_whole && buffer_append(&set->runs, run, sizeof *run, error);
    if (!added)
        buffer_free(&run->pages);
    return added;
}

// `merge` has only its settings.
static bool merge_into_run(RunSet *set, size_t first, size_t count, size_t page_bytes,
                           RunMerge merge, Error *error) {
    SortedRun run = {.pages.memory = set->runs.memory};
    SortList list = {0};
    bool merged = run_merge_open(&merge, runs_of(set) + first, count, error);
    do
        merged = merged && run_merge_next(&merge, list.count, &list, error) &&
                 run_append(&run, merge.layout, list, page_bytes, &set->file, error);
    while (merged && !run_merge_has_ended(&merge));
    run_merge_close(&merge);
    return run_set_add(set, &run, merged, error);
}

// A round has a page of each run, and must have room for more than those.
static size_t runs_that_fit(const RunSet *set, size_t first, size_t budget) {
    size_t end = first;
    for (size_t cost = 0; end < run_set_count(set); end++)
        if ((cost += runs_of(set)[end].largest_page) > budget / 3 * 2 && end - first >= 2)
            break;
    return end - first;
}

// The oldest go first, and no more of them than leaves few enough.
bool run_set_merge(RunSet *set, size_t page_bytes, RunMerge *merge, Error *error) {
    for (size_t first = 0;;) {
        size_t left = run_set_count(set) - first, count = runs_that_fit(set, first, merge->budget);
        if (count == left)
            return run_merge_open(merge, runs_of(set) + first, count, error);
        count = MIN(count, left - count + 1);
        TRY(merge_into_run(set, first, count, page_bytes, *merge, error));
        first += count;
    }
}

void run_set_free(RunSet *set) {
    for (size_t i = 0; i < run_set_count(set); i++)
        buffer_free(&runs_of(set)[i].pages);
    buffer_free(&set->runs);
    spill_close(&set->file);
}
