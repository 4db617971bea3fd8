// One key of some rows, parsed into a vector.
#pragma once

#include "host/format/jsonl/rows.h"
#include "host/format/text/vector_builder.h"

typedef struct JsonLoad {
    const JsonRows *rows;
    const JsonKeys *keys;
    KeyId key;
    const ReadOptions *options;
    RowChoice choice;
    Arena *arena;
} JsonLoad;

MUST_USE bool json_load_column(const JsonLoad *load, Vector *vector, Error *error);

// For a list or a struct. `values` has one for each row of the vector.
MUST_USE bool json_load_nested(const JsonLoad *load, const Text *values, Vector *vector,
                               Error *error);
