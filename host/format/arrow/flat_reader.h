// Reads FlatBuffers that cannot be trusted. Whatever is out of bounds reads as absent, and sets
// `damaged`, so that a caller checks once after many reads.
#pragma once

#include "host/base/common.h"

typedef struct Flat {
    Text bytes;
    bool damaged;
} Flat;

// An absent table has position 0, and all its fields are absent.
typedef struct FlatTable {
    Flat *flat;
    size_t position;
} FlatTable;

typedef struct FlatVector {
    Flat *flat;
    const char *items; // not aligned; NULL if the vector is absent
    size_t count;
} FlatVector;

FlatTable flat_root(Flat *flat);

// A signed number of `size` bytes.
int64_t flat_number(FlatTable table, unsigned slot, unsigned size, int64_t fallback);
FlatTable flat_table(FlatTable table, unsigned slot);
FlatVector flat_vector(FlatTable table, unsigned slot, size_t item_size);
Text flat_text(FlatTable table, unsigned slot);

FlatVector flat_tables(FlatTable table, unsigned slot);
FlatTable flat_table_at(FlatVector tables, size_t index);

// Copies one of a vector's numbers or structs.
#define FLAT_ITEM(vector, index, item)                                                             \
    memcpy(&(item), (vector).items + (index) * sizeof(item), sizeof(item))
