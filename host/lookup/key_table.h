// From a key file's columns to the table that backends search.
#pragma once

#include "host/backend/backend.h"
#include "host/zone/zone.h"

// What a table's test makes of one of its rows: the same as of no match, or the opposite. As the
// codes of a SearchOutput, the first is NULL.
enum { VERDICT_AS_NO_MATCH = UINT8_MAX, VERDICT_DECISIVE = 0 };

// `(KeyTable){.match = ..., .key_count = ...}` becomes a table for needles of these types.
void key_table_start(KeyTable *table, const Type *needles);

// A key file's column of keys, for a table that is not hashed.
typedef struct NumberKeys {
    const Chunk *chunks;
    size_t chunk_count;
    size_t place; // of a plain vector, in each chunk
    Type needle;
    const Zone *zone; // from find_key_zone
} NumberKeys;

// For a set, which needs no order, and for a table without ends whose every row has a key above the
// last row's. If it is neither, `codes` stays NULL.
MUST_USE bool key_table_gather(KeyTable *table, NumberKeys keys, unsigned threads, Arena *arena,
                               Error *error);

// A key file's columns of keys, plain and of the file's own types. Those after `keys` are optional.
typedef struct FileKeys {
    const Type *needles;
    const Vector *keys;
    const Vector *ends;
    const Zone *const *zones;  // for each key, and then for the ends
    const uint32_t *file_rows; // where the rows are in the file, if it has others
    const uint8_t *verdicts;   // only the decisive rows enter the table, unless a device indexes it
} FileKeys;

// For any other table. Unless it is a set, a repeated key is an error. If `index` is not NULL, a
// device that sorts the keys may set it too; then the table serves only to find its bounds.
MUST_USE bool key_table_order(KeyTable *table, const FileKeys *columns, Backend *backend,
                              KeyIndex **index, Arena *arena, Error *error);
