// Makes a mask of row numbers that come in any order. The table is cut into *windows* whose bitmaps
// fit in memory. The first is filled at once, and the others' rows wait in a list for each.
#pragma once

#include "host/dataset/row_mask.h"
#include "host/spill/spill_buffer.h"

typedef struct ScatteredRows {
    uint64_t total;
    uint64_t window_rows;
    uint64_t *window;
    pthread_mutex_t lock; // for the lists
    SpillStore store;
    SpillBuffer *lists;
    size_t window_count;
    Arena arena;
} ScatteredRows;

// For a table of `total` rows. On failure too, it needs scattered_rows_close.
MUST_USE bool scattered_rows_open(ScatteredRows *rows, uint64_t total, Memory *memory,
                                  Error *error);
void scattered_rows_close(ScatteredRows *rows);

// On any thread. It overwrites the numbers.
MUST_USE bool scattered_rows_add(ScatteredRows *rows, uint64_t *numbers, size_t count,
                                 Error *error);

// Puts them all in the mask, and seals it. It may take a quarter of the memory.
MUST_USE bool scattered_rows_finish(ScatteredRows *rows, unsigned threads, RowMask *mask,
                                    Error *error);
