// Putting a dictionary in order, so that a range of values is a range of codes.
#pragma once

#include "host/table/vector.h"

// Takes a result of vector_make_dictionary. Gives its entries ascending, floats in IEEE 754's total
// order, and returns each row's code for them, padded to a whole tile.
MUST_USE uint32_t *col_sort_dictionary(const Vector *coded, Arena *arena, Vector *sorted,
                                       Error *error);
