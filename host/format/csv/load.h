// One column of some rows, parsed into a vector.
#pragma once

#include "host/format/csv/rows.h"
#include "host/format/text/vector_builder.h"

typedef struct ColumnLoad {
    const Rows *rows;
    const Dialect *dialect;
    const TextColumn *column;
    size_t position; // of the column in a row
    RowChoice choice;
} ColumnLoad;

MUST_USE bool load_column(const ColumnLoad *load, Arena *arena, Vector *vector, Error *error);
