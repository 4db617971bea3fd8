// Keys of one type, as values that compare mathematically with needles of another.
#pragma once

#include "host/table/vector.h"

// What to do with a key that falls between two values of the needles' type.
typedef enum Rounding {
    ROUND_NEVER, // it equals none: it becomes NULL
    ROUND_UP,    // a start; past the type's greatest it becomes NULL
    ROUND_DOWN,  // an end; it may be of a wider type than the needles
} Rounding;

bool key_type_suits(Type key, Type needle);

// Both vectors are plain, and may be one. NaN stays, or becomes NULL. Text that does not parse as
// the needles' type is an error, which numbers the rows from `first_row`.
MUST_USE bool convert_keys(const Vector *keys, size_t first_row, Type needle, Rounding rounding,
                           Arena *arena, Vector *out, Error *error);
