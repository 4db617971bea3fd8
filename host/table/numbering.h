// Which rows of a chunk have the same keys.
#pragma once

#include "host/table/vector.h"

// A number below `count` for each row, which just the rows of equal keys share. Some may be unused.
typedef struct Numbering {
    uint32_t *numbers;
    uint32_t count; // at most one more than the rows
} Numbering;

// Keys are equal if they print the same, so all NaNs are, and the two zeros are not. The chunk has
// rows, and may have no columns.
MUST_USE bool number_by_keys(const Chunk *keys, Arena *arena, Numbering *numbering, Error *error);
