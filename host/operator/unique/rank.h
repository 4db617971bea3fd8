// A row's *rank* is one value that orders it by some sort keys and then by its number, and from
// which that number can be read again.
#pragma once

#include "host/operator/unique/key_bytes.h"

typedef struct Rank {
    const Expr *expr;
    KeyBytes bytes; // if it is those. Otherwise it is an integer, and has these:
    size_t row_column;
    unsigned row_bits; // the lowest, which are the row's number
} Rank;

MUST_USE bool rank_bind(Rank *rank, Plan *plan, const OrderKey *keys, size_t count, Error *error);

// Makes the columns that its expression needs, beside those of the keys.
MUST_USE bool rank_fill(const Rank *rank, Batch *batch, Error *error);

// The numbers of `count` rows, from their ranks in a plain vector.
void rank_read_rows(const Rank *rank, const Vector *ranks, uint32_t first, uint32_t count,
                    uint64_t *rows);
