// From a key file's columns to the table that backends search.
#pragma once

#include "host/backend/backend.h"
#include "host/zone/zone.h"

// What puts a table's keys in order, as BackendOps.sort does.
typedef struct KeySorter KeySorter;
struct KeySorter {
    bool (*sort)(const KeySorter *sorter, uint64_t *codes, uint32_t *rows, uint32_t count,
                 Error *error);
    void *context;
    unsigned threads; // for the rest of the building too
};

KeySorter key_sorter_of(Backend *backend);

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

// For any other table. `keys` and `ends`, which may be NULL, are plain and of the file's own types.
// `zones` is NULL, or has an item for each key and then one for the ends. Unless it is a set, a
// repeated key is an error. The backend keeps the vectors that a search reads.
MUST_USE bool key_table_order(KeyTable *table, const Type *needles, const Zone *const *zones,
                              const Vector *keys, const Vector *ends, const KeySorter *sorter,
                              Arena *arena, Error *error);
