// Small tables that an operator fills in value by value.
#pragma once

#include "host/output/output.h"

typedef struct Cells {
    const Schema *schema;
    uint32_t rows;
    Scalar *values;      // column after column
    uint64_t **validity; // for each column
} Cells;

// Every cell starts as NULL.
MUST_USE bool cells_new(const Schema *schema, size_t rows, Arena *arena, Cells *cells,
                        Error *error);
void cells_set_integer(Cells *cells, size_t row, size_t column, Int128 value);
void cells_set_real(Cells *cells, size_t row, size_t column, double value);
void cells_set_text(Cells *cells, size_t row, size_t column, Text value);

MUST_USE bool cells_finish(const Cells *cells, Arena *arena, Chunk *chunk, Error *error);

// The same, as a stream of that one chunk.
MUST_USE bool cells_stream(const Cells *cells, Arena *arena, RowStream **table, Error *error);
