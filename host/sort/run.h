// A run is sorted records in a spill file, cut into pages.
#pragma once

#include "host/sort/record.h"
#include "host/spill/spill_file.h"

typedef struct RunPage {
    SpillExtent extent;
    uint32_t rows;
    uint32_t last_size; // of its last record
} RunPage;

// `(SortedRun){.pages.memory = memory}` is empty. Its owner frees `pages`.
typedef struct SortedRun {
    Buffer pages;
    size_t largest_page; // what sorting it costs
} SortedRun;

static inline size_t run_page_count(const SortedRun *run) {
    return run->pages.size / sizeof(RunPage);
}

static inline RunPage run_page(const SortedRun *run, size_t number) {
    return ((const RunPage *)run->pages.data)[number];
}

// Adds records that come after those it has. A page ends once it has `page_bytes`.
MUST_USE bool run_append(SortedRun *run, const SortLayout *layout, SortList list, size_t page_bytes,
                         SpillFile *file, Error *error);
