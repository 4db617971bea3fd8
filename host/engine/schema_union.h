// One schema for inputs whose own schemas differ.
#pragma once

#include "host/engine/dataset.h"

// `(SchemaUnion){.arena = arena}` is empty.
typedef struct SchemaUnion {
    Arena *arena;
    Schema schema;
    // For each column: the input whose type it has, and one that is not text, if any holds it.
    const char **given_by;
    const char **typed_by;
} SchemaUnion;

// Takes in an open input. One that the schema now points into is marked to stay open.
MUST_USE bool schema_union_add(SchemaUnion *joined, Input *input, Error *error);

// Gives each input its map from the table's columns to its own.
MUST_USE bool schema_union_finish(SchemaUnion *joined, Input *inputs, size_t count, Error *error);
