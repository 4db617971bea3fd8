// A bit for each of a table's rows, made by one pass for the next. It is a list of *pieces*, each
// the bitmap of a run of rows. A piece that is all ones takes no room, one of zeros is left out,
// and those that exceed a budget wait in a spill file.
#pragma once

#include "host/spill/spill_file.h"

typedef struct MaskPiece {
    uint64_t first_row;
    uint32_t rows;
    uint32_t count;       // of set bits
    const uint64_t *bits; // NULL if all are set, or if they are on disk
    SpillExtent spilled;
} MaskPiece;

// It must not move.
typedef struct RowMask {
    MaskPiece *pieces; // ascending, once it is sealed
    size_t piece_count;
    uint64_t count; // of set bits

    pthread_mutex_t lock;
    size_t room; // that is left of the budget
    Arena arena;
    SpillFile file;
} RowMask;

// No bit is set. It may hold `budget` bytes of bitmaps.
void row_mask_init(RowMask *mask, size_t budget, Memory *memory);

// Also for one that is all zeros.
void row_mask_free(RowMask *mask);

// Copies the bits of rows that no other piece has, of which `count` are set. `bitmap` may be NULL
// if that is all or none. On any thread, in any order.
MUST_USE bool row_mask_put(RowMask *mask, uint64_t first_row, uint32_t rows, const uint64_t *bitmap,
                           uint32_t count, Error *error);

// After the last put, and before the first read.
void row_mask_seal(RowMask *mask);

// A new bitmap of some rows. On any thread.
MUST_USE uint64_t *row_mask_read(const RowMask *mask, uint64_t first_row, uint32_t rows,
                                 Arena *arena, Error *error);
