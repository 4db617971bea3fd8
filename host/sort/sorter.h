// Puts rows in order, in memory while they fit and through spill files when they do not.
//
// Text orders by its bytes, -0.0 equals 0.0, NaN is above all numbers, and NULL comes last in both
// directions. Rows that tie leave by their chunks' sequence numbers, and then as they were in
// those.
#pragma once

#include "host/query/context.h"
#include "host/table/row_stream.h"

typedef struct SortColumn {
    size_t column;
    bool descends;
} SortColumn;

// The arrays are copied.
typedef struct SortSpec {
    const Type *types;
    size_t column_count;
    size_t output_count; // the first columns, which the result has; the others are only keys
    const SortColumn *keys;
    size_t key_count; // may be 0, which orders by sequence alone
    bool has_no_ties; // so sequence numbers mean nothing, and rows take less room
    uint64_t offset;  // rows to leave out at the start
    Limit limit;      // of the rows after those
    size_t budget;    // the bytes that it may hold; 0 for half of the memory limit
    Backend *backend; // optional: sorts the codes. It outlives the sorter
} SortSpec;

typedef struct Sorter Sorter;

// The context gives the memory and the threads, and may force spilling.
MUST_USE Sorter *sorter_open(const SortSpec *spec, const Context *context, Error *error);
void sorter_close(Sorter *sorter);

// On any thread, in any order. It copies the rows, which are on the host, in any encoding. Chunks
// whose rows may tie have different sequence numbers, below 2^32.
MUST_USE bool sorter_add(Sorter *sorter, const Chunk *chunk, uint64_t sequence, Error *error);

// Once, after the last add. The stream lasts until the sorter closes. Where its chunks end depends
// only on the rows. None is empty, and text in them may have a dictionary.
MUST_USE RowStream *sorter_finish(Sorter *sorter, Error *error);
