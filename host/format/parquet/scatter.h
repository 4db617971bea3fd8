// Taking some rows from their places, and putting them back.
#pragma once

#include "host/table/vector.h"

// Copies the items of `width` bytes that `indexes`, an array of `bits`-bit numbers, lists.
void gather_items(const char *from, size_t width, const void *indexes, unsigned bits,
                  uint32_t count, void *out);

// Makes `vector` one of `total` rows, in which its row `i` is row `rows[i]` and the others are
// NULL. `rows` ascend, and the vector's codes are not packed.
MUST_USE bool scatter_rows(Vector *vector, const uint32_t *rows, uint32_t total, Arena *arena,
                           Error *error);
