// One column of a key file, put together from its parts by many threads.
#pragma once

#include "host/dataset/read_all.h"

// Rows that a thread takes at once. It is a whole number of tiles.
enum { BLOCK_ROWS = 1 << 16 };

// One vector of each chunk of a table that has rows.
typedef struct ColumnParts {
    const WholeTable *table;
    size_t place; // in a chunk
    unsigned threads;
} ColumnParts;

// As vector_concatenate.
MUST_USE bool column_concatenate(ColumnParts column, Arena *arena, Vector *whole, Error *error);

// Each row's number among a column's entries, as in SearchOutput.
typedef struct EntryCodes {
    void *of_row;
    uint8_t width;
} EntryCodes;

// For a column whose parts are dictionaries, or else all NULL. Gives their distinct entries, and
// the narrowest codes. If there are none, or more than MOST_DISTINCT_VALUES, `of_row` is NULL.
MUST_USE bool column_merge_dictionaries(ColumnParts column, Arena *arena, Vector *entries,
                                        EntryCodes *codes, Error *error);

// The bounds that vector_measure gives. Its counts are left out.
MUST_USE bool column_find_bounds(const Vector *whole, unsigned threads, Arena *arena,
                                 Statistics *bounds, Error *error);
