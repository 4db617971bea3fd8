// One pass over the table. Threads take batches of parts in turn, select their rows, feed them to
// the operators side by side, and hand what those wrote to the outputs in order.
#pragma once

#include <pthread.h>

#include "host/dataset/masks.h"
#include "host/plan/plan.h"
#include "host/scan/operator.h"
#include "host/scan/sharing.h"

// A running total that batches add to in their order.
typedef struct PrefixSum {
    uint64_t next_batch;
    uint64_t total;
} PrefixSum;

// The columns of --bad-rows.
extern const Schema bad_rows_schema;

struct Scan {
    // The caller sets these.
    const Plan *plan;
    Backend *backend;
    const Masks *masks;
    const RowMask *chosen; // optional: an earlier pass's selection, in place of all the conditions
    const RowMask *first_filter; // optional: where an earlier pass found that one true
    RowMask *recorded;           // optional: gets the selection
    Operator *operators;
    Report *report;
    Sharing sharing; // `backend` is the CPU then

    // Operators set these as they open. What a batch adds to its pending lists goes to them.
    Output *outputs[ROLE_COUNT];

    bool needs_row_numbers;
    bool needs_bitmaps;      // of the selection, and not only its count
    bool host_reads_bitmaps; // so they must come back from a device
    bool stops_at_limit;
    Limit limit;
    BatchLimits limits; // of a GPU's batches
    Arena arena;        // for those

    pthread_mutex_t claim_lock;
    uint64_t next_batch;
    bool exhausted;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_idle_thread;
    PrefixSum rows;
    PrefixSum selected;
    // What happens first in the input decides, whichever thread gets there first: twice the number
    // of the batch that failed, or one more than that if the job was complete after it.
    uint64_t end;
    Error error;
};

MUST_USE bool scan_run(Scan *scan, Error *error);

// Whether it read to the end of the input.
bool scan_was_whole(const Scan *scan);

// Waits for the batches before this one, adds `amount`, and gives the total before that. Fails if
// the scan has ended before this batch.
MUST_USE bool scan_add_in_order(Scan *scan, PrefixSum *sum, uint64_t batch, uint64_t amount,
                                uint64_t *before, Error *error);

// No later batch is needed.
void scan_complete(Scan *scan, uint64_t batch);
