// The values that --replace gives, between the two passes of --in-place. The first computes them
// for the table as a whole, so they are those that -o would write, and a row that fails does so
// before any file has changed. It keeps the ones that differ.
#pragma once

#include "host/operator/removals/column_changes.h"
#include "host/scan/batch.h"
#include "host/spill/spill_file.h"

// What exceeds a quarter of the memory waits on disk. Any thread may use it.
typedef struct NewValueStore {
    pthread_mutex_t lock;
    Arena arena;
    size_t held;
    SpillFile file;
} NewValueStore;

NewValueStore new_value_store_new(Memory *memory);
void new_value_store_free(NewValueStore *store);

// One part's new values for one column.
typedef struct ChangedRows {
    uint64_t first_row; // in its file; the caller sets it
    uint32_t rows;
    uint32_t count;  // of those that get a value
    uint32_t stored; // values: that many, or 1 if all are the same, or 0 if all are NULL
    bool differs;    // from what the file has, or else the file lacks the column and it is not NULL
    const char *held; // or NULL if it is on disk
    SpillExtent extent;
} ChangedRows;

// Gives the runs part by part, each with one for every column that is replaced.
MUST_USE ChangedRows *changed_rows_find(NewValueStore *store, const ColumnChanges *changes,
                                        Batch *batch, Error *error);

// `*rows` is a bitmap of the part's rows that get a value, and `values` has the stored ones.
MUST_USE bool changed_rows_read(const NewValueStore *store, const ChangedRows *run, Type type,
                                Arena *arena, const uint64_t **rows, Vector *values, Error *error);
