// Some columns of a whole table, in memory: for key files.
#pragma once

#include "host/dataset/lookahead.h"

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

// Makes the chunks in the place of table_part_load.
typedef struct ChunkLoader {
    // Any thread calls it, for an open part with rows. It fills the vectors, and may lessen the
    // rows unless there is a keeper. `first_row` holds only if the table's metadata gives its rows.
    bool (*load)(void *context, TablePart *part, uint64_t first_row, Chunk *loaded, Error *error);
    void *context;
    Forecaster forecaster;
} ChunkLoader;

// Vectors that no keeper takes are as vector_concatenate makes them, except where `encoded` is set:
// those are dictionaries with arrays of 8- or 16-bit codes, unless they are all NULL. Once a column
// is seen to have more than MOST_DISTINCT_VALUES, its item is cleared, and any of its parts may be
// plain.
typedef struct ReadColumns {
    const size_t *columns;      // ascending; unused with a loader
    bool *encoded;              // for each vector of a chunk
    size_t count;               // of those
    const ColumnKeeper *keeper; // optional
    ChunkLoader loader;         // optional
} ReadColumns;

MUST_USE bool dataset_read_all(Dataset *dataset, const ReadColumns *read, Arena *arena,
                               WholeTable *whole, Error *error);
