// What the `stats` of an `add` action prove.
#pragma once

#include "host/dataset/catalog/delta/table_schema.h"
#include "host/table/vector.h"

// False if they do not tell. Deleted rows count.
bool statistics_row_count(Json stats, uint64_t *rows);

// As in SnapshotOps. Whatever is malformed proves nothing.
MUST_USE bool statistics_of_column(Json stats, const DeltaSchema *table, size_t column,
                                   Arena *arena, Statistics *statistics, Error *error);
