// From values of a leaf's type to Parquet's PLAIN encoding. It fails for a value that the leaf's
// stored form cannot hold.
#pragma once

#include "host/base/buffer.h"
#include "host/format/parquet/node.h"
#include "host/table/vector.h"

// Appends some rows of a plain vector without NULLs.
MUST_USE bool to_stored(const Node *leaf, const Vector *values, uint32_t first, uint32_t count,
                        Buffer *out, Error *error);

// One value, without a byte array's length, in place of what `buffer` held.
MUST_USE bool scalar_to_stored(const Node *leaf, Scalar value, Buffer *buffer, Text *stored,
                               Error *error);
