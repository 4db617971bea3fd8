// One thread's pre-aggregation. A table of its own takes the tags that come first, which are all of
// them if there are few, and the frequent ones if they are skewed. The rest go to the partitions.
// Serialised keys need no such table, since they are merged in the queues.
#pragma once

#include "host/cpu/count_packing.h"
#include "host/cpu/count_queues.h"

typedef struct CountWorker {
    CountTable own;
    Arena own_text;
    size_t own_bytes;   // about the most that it may take
    size_t own_records; // that it has been given
    bool is_full;
    // A table that misses many records is emptied and stays small. If it then misses nearly all, it
    // is bypassed for a number of records that doubles each time, and so is merging in the queues.
    bool stays_small;
    size_t tried;
    size_t missed;
    size_t bypass_left;
    size_t last_bypass;
    uint64_t magnitude_left; // before its records must be wide
    Buffer records;          // of a tile's rows, without keys
    // The wide record of the group that has no tag: that of no keys, or of a NULL that is not
    // serialised.
    uint64_t *untagged;
    Arena untagged_text;
    PartitionQueues queues;
    KeySerialiser serialiser;
    // Optional: the thread's worker for the keys that fit these fields.
    struct CountWorker *packed;
    const KeyField *fields;
} CountWorker;

// A CountTask, prepared for worker_count_rows or for count_codes.h.
typedef struct CountInput {
    uint32_t rows;
    const uint64_t *selection;
    const Operand *keys;
    const uint32_t *code_counts; // of each key, if they are few
    const Program *values;
    Register **registers; // for each accumulator
    uint32_t *overflowed;
    Arena *scratch;
} CountInput;

// Works for any keys, by looking each row's up.
MUST_USE bool worker_count_rows(CountWorker *worker, const CountInput *input, Error *error);

// Adds groups that are already counted: wide `records`, whose keys are the first rows of a tile of
// `columns`.
MUST_USE bool worker_add_groups(CountWorker *worker, const Operand *columns, size_t tile,
                                const uint64_t *const *records, size_t count, Error *error);

MUST_USE bool worker_add_untagged(CountWorker *worker, const uint64_t *record, Error *error);

// Before the text of the values that it has been given goes.
MUST_USE bool worker_release_text(CountWorker *worker, Error *error);

// Hands all but the untagged group to the partitions.
MUST_USE bool worker_hand_over(CountWorker *worker, Error *error);

// Frees all but the untagged group.
void worker_free(CountWorker *worker);
