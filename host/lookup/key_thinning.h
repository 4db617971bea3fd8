// Takes out of a table the rows that its test treats as it treats no match.
#pragma once

#include "host/backend/search.h"

// For a table of one number in which code number i has row i. It then has `codes` and `rows`, and
// no bitmap.
MUST_USE bool key_table_thin(KeyTable *table, const uint8_t *verdicts, unsigned threads,
                             Arena *arena, Error *error);
