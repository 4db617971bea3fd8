// Some columns of a whole table, in memory: for key files.
#pragma once

#include "host/dataset/dataset.h"

// A column with no more distinct values is cheap to hold, to test and to count by.
enum { MOST_DISTINCT_VALUES = 1 << 16 };

typedef struct WholeTable {
    Chunk *chunks; // one for each part that has rows, in order
    size_t count;
    // After a failure, these are guessed from what was read, or else 0.
    uint64_t rows;
    uint64_t bytes; // if all were plain
} WholeTable;

// Keeps one column of a table whose metadata gives its rows, in a form and a place of its own.
typedef struct ColumnKeeper {
    size_t place; // in a chunk
    // Any thread calls it, for a part that lies within those rows. If it leaves `kept` without
    // rows, the part is copied as usual. `arena` lasts as long as the chunks.
    bool (*keep)(void *context, const Vector *loaded, uint64_t first_row, Arena *scratch,
                 Arena *arena, Vector *kept, Error *error);
    void *context;
} ColumnKeeper;

// `columns` ascend. `keeper` may be NULL. Other vectors are as vector_concatenate makes them,
// except where `encoded`, which has an item for each column, is set: those are dictionaries with
// arrays of 8- or 16-bit codes, unless they are all NULL. Once a
// column is seen to have more than MOST_DISTINCT_VALUES, its item is cleared, and any of its parts
// may be plain.
MUST_USE bool dataset_read_all(Dataset *dataset, const size_t *columns, bool *encoded,
                               size_t column_count, const ColumnKeeper *keeper, Arena *arena,
                               WholeTable *whole, Error *error);
