// From a key file's columns to the table that backends search.
#pragma once

#include "host/backend/backend.h"

// `(KeyTable){.match = ..., .key_count = ...}` becomes a table for needles of these types.
void key_table_start(KeyTable *table, const Type *needles);

// For a set of single numbers, which needs no order. Each chunk has one vector, of keys.
MUST_USE bool key_table_gather(KeyTable *table, Type needle, const Chunk *chunks,
                               size_t chunk_count, unsigned threads, Arena *arena, Error *error);

// For any other table. `keys` and `ends`, which may be NULL, are plain and of the file's own types.
// Unless it is a set, a repeated key is an error. The backend keeps the vectors that a search
// reads.
MUST_USE bool key_table_order(KeyTable *table, const Type *needles, const Vector *keys,
                              const Vector *ends, Backend *backend, Arena *arena, Error *error);
