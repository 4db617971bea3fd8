// A column's block as a vector. Only text is decoded: all else is used where it lies.
#pragma once

#include "host/format/col/layout.h"

// The entry has passed col_group_check, and the block is `readable` as its sections say.
MUST_USE bool col_decode(ColColumn column, const char *block, Arena *arena, Vector *vector,
                         Error *error);

// Checks what a decoded vector only claims: its codes, its dictionary's order, its statistics.
MUST_USE bool col_verify(const Vector *vector, Arena *arena, Error *error);
