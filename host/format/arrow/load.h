// From a slice of at least one row to a vector. Rows outside `selection` may get any value.
#pragma once

#include "host/format/arrow/array_slice.h"

// For a node that is flat.
MUST_USE bool arrow_load_flat(const ArraySlice *slice, const uint64_t *selection, Arena *arena,
                              Vector *vector, Error *error);

// For any node: a plain binary vector of the payloads that nested/items.h describes. A leaf is its
// stored bytes, a union is its child's number and an item, and dictionaries and runs are expanded.
MUST_USE bool arrow_load_payloads(ArraySlice *slice, const uint64_t *selection, Arena *arena,
                                  Vector *vector, Error *error);
