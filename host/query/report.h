// What a query says of its work: while it runs, and afterwards.
#pragma once

#include "host/base/common.h"

// Counters that another thread may read, atomically, while the query runs.
typedef struct Progress {
    uint64_t done_bytes;
    uint64_t total_bytes; // 0 if unknown
    uint64_t rows;
    void (*hide)(void *progress);  // called, on any thread, before output goes to a terminal
    void (*pause)(void *progress); // the same for a pipe, whose reader may pass it on to one
} Progress;

// Begins the count anew. `progress` may be NULL.
static inline void progress_restart(Progress *progress, uint64_t total_bytes) {
    if (!progress)
        return;
    __atomic_store_n(&progress->total_bytes, total_bytes, __ATOMIC_RELAXED);
    __atomic_store_n(&progress->done_bytes, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&progress->rows, 0, __ATOMIC_RELAXED);
}

typedef enum Stage { STAGE_READ, STAGE_COMPUTE, STAGE_ENCODE, STAGE_WRITE, STAGE_COUNT } Stage;

// Where a GPU's scan had pages expanded and decoded.
typedef struct PageCounts {
    uint64_t decoded;          // by kernels
    uint64_t expanded;         // of those, by kernels too
    uint64_t expanded_on_host; // likewise
    uint64_t host_chunks;      // a part's columns that the host decoded
    uint64_t refused_chunks;   // columns that it decoded after kernels had tried
} PageCounts;

static inline void page_counts_add(PageCounts *sum, PageCounts more) {
    sum->decoded += more.decoded;
    sum->expanded += more.expanded;
    sum->expanded_on_host += more.expanded_on_host;
    sum->host_chunks += more.host_chunks;
    sum->refused_chunks += more.refused_chunks;
}

typedef struct Report {
    uint64_t rows;
    uint64_t selected;
    uint64_t bad_rows; // set aside, and not among `rows`
    uint64_t parts;
    uint64_t skipped_parts;  // settled by their statistics
    uint64_t parts_to_limit; // how many the scan took, if -m or -q ended it; else 0
    uint64_t files;
    uint64_t skipped_files; // settled by their folders' names
    uint64_t bytes_read;
    uint64_t bytes_to_device;
    uint64_t kernel_launches;
    uint64_t drained_groups; // partial ones, for which a GPU had no more room
    uint64_t shared_rows;    // that a GPU took, beside the CPU
    PageCounts pages;
    uint64_t broken_rules; // that more rows did not pass than --max-fail allows; 0 for a shard
    size_t peak_memory;
    uint64_t spilled_bytes;
    unsigned threads;
    char device[128];
    double start_seconds;              // reaching the device
    double prepare_seconds;            // opening inputs, binding, building key tables
    double scan_seconds;               // from the first part to the last
    double finish_seconds;             // merging counters, ending outputs
    double stage_seconds[STAGE_COUNT]; // within the scan, summed over threads
} Report;
