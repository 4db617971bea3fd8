// Where a table's keys lie, so that parts whose statistics rule out a match need not be read.
#pragma once

#include "host/backend/search.h"
#include "host/expr/extent.h"

typedef struct KeyBounds {
    const KeyTable *table;
    const Type *needles;
    const uint64_t *ascending; // optional: the codes of a table that is not hashed
    Statistics *columns;       // of a hashed table's keys
} KeyBounds;

// Before a backend has the table. Both `table` and `needles` outlive the bounds.
MUST_USE bool key_bounds_find(KeyBounds *bounds, const KeyTable *table, const Type *needles,
                              Arena *arena, Error *error);

// False only if no row can match whose needle number `key` lies in this extent.
bool key_bounds_may_match(const KeyBounds *bounds, size_t key, const Extent *needle);
