// Putting rows that were decoded side by side back in their places.
#pragma once

#include "host/table/vector.h"

// Makes `vector` one of `total` rows, in which its row `i` is row `rows[i]` and the others are
// NULL. `rows` ascend, and the vector's codes are not packed.
MUST_USE bool scatter_rows(Vector *vector, const uint32_t *rows, uint32_t total, Arena *arena,
                           Error *error);
