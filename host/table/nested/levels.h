// A nested value as Parquet stores it, with repetition and definition levels. Rows stay like this
// from Parquet to Parquet, and become items only where their values are needed.
//
// A row is the entries of each leaf in turn. An entry is a byte for each level, repetition first,
// and then its value, if it has one: `width` bytes, or else a 32-bit length and that many. So a
// repetition level of 0 starts the next leaf. The definition level counts the nodes above and at
// the leaf that may be NULL but are not, and the lists that are not empty. The repetition level is
// the depth of the list to which the entry adds an element. With (repetition, definition), the row
// [[7, null], []] of list<list<int8>> is (0,5)7 (2,4) (1,3).
#pragma once

#include "host/table/nested/items.h"

// Appends the row's payload. `rests` is room for a Text for each leaf. A row that is NULL appends
// nothing. It fails if the leaves disagree on the row's structure.
MUST_USE bool levels_to_items(const NestedType *root, Text row, Text *rests, Buffer *out,
                              Error *error);

// The reverse. `leaves` is an empty buffer for each leaf, and is left so.
MUST_USE bool items_to_levels(const NestedType *root, Text payload, Buffer *leaves, Buffer *out,
                              Error *error);

// Returns false.
bool fail_required_item(Error *error);
