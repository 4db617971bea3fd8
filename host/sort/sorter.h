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
    size_t budget;    // the bytes that it may hold; 0 for sorter_default_budget
    Backend *backend; // optional: sorts the codes. It outlives the sorter
} SortSpec;

typedef struct Sorter Sorter;

// A chunk of the result has at most this much text, unless it is one row.
#define SORTED_CHUNK_BYTES (16 * MIB)

// What the memory limit leaves for one sorter, beside the chunks that the threads have in hand.
size_t sorter_default_budget(const Context *context);

// The context gives the memory and the threads, and may force spilling.
MUST_USE Sorter *sorter_open(const SortSpec *spec, const Context *context, Error *error);
void sorter_close(Sorter *sorter);

// On any thread, in any order. It copies the rows, which are on the host, in any encoding. Chunks
// whose rows may tie have different sequence numbers, below 2^32.
MUST_USE bool sorter_add(Sorter *sorter, const Chunk *chunk, uint64_t sequence, Error *error);

// A row that no row of the result comes after.
typedef struct SortThreshold {
    const Scalar **values; // for each column, NULL where it is NULL; none while no row is known
    uint64_t sequence;
} SortThreshold;

// On any thread, of a sorter that has a limit and whose rows may tie.
MUST_USE bool sorter_threshold(Sorter *sorter, Arena *arena, SortThreshold *threshold,
                               Error *error);

// After the last add: in place of the spec's.
void sorter_use_backend(Sorter *sorter, Backend *backend);

// Once, after the last add. The stream lasts until the sorter closes. Where its chunks end depends
// only on the rows. None is empty, and text in them may have a dictionary.
MUST_USE RowStream *sorter_finish(Sorter *sorter, Error *error);
