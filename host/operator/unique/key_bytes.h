// A column of bytes that the host makes of several values, for what is too long for a counter. Rows
// have equal bytes if their values are equal, and the bytes order as --sort orders the values.
#pragma once

#include "host/operator/sort/order.h"
#include "host/scan/batch.h"

// `(KeyBytes){0}` is no such column.
typedef struct KeyBytes {
    const OrderKey *parts;
    size_t count;
    bool ends_with_row; // its number follows the values
    size_t column;      // of the plan
} KeyBytes;

// Adds the column to the plan, and binds it.
MUST_USE const Expr *key_bytes_bind(KeyBytes *key, Plan *plan, Error *error);

// Makes it in the selected rows of a batch.
MUST_USE bool key_bytes_fill(const KeyBytes *key, Batch *batch, Error *error);

// The number with which a value ends.
uint64_t key_bytes_row(Text bytes);
