// Writing PLAIN pages from the values that an input's page already stores in that form.
#pragma once

#include "host/format/parquet/group_writer.h"

// The values of a PLAIN page or of a dictionary page.
typedef struct StoredValues {
    Text bytes;
    Vector vector;
    Text snappy; // the block that ends in those bytes, or nothing if they are stored otherwise
    size_t lead; // how much comes before them in it
} StoredValues;

// Stored values that follow one another. It is not empty.
typedef struct ValueRun {
    uint32_t first, end;
} ValueRun;

typedef struct KeptRows {
    uint32_t count;
    uint32_t *definition; // NULL if no row is NULL
    ValueRun *runs;       // the values of the others, in the rows' order
    size_t run_count;
} KeptRows;

// Whether so few values lie before an earlier row's that the others are worth splicing.
bool is_nearly_in_order(const Node *leaf, const StoredValues *stored, const KeptRows *rows);

// Of just these rows. Few of their values lie before number `first`.
MUST_USE bool measure_kept_rows(const StoredValues *stored, const KeptRows *rows, uint32_t first,
                                Arena *scratch, Statistics *statistics, Error *error);

// Appends one page to the piece, or several if the values are spliced from a long Snappy block.
MUST_USE bool put_kept_rows(GroupWriter *group, ChunkRecord *record, const Node *leaf,
                            const StoredValues *stored, const KeptRows *rows, Error *error);
