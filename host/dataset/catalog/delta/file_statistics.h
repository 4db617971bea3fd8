// What the `stats` of an `add` action prove.
#pragma once

#include "host/dataset/catalog/delta/table_schema.h"
#include "host/table/vector.h"

// They are most of a log, and repeat each column's name, so they are held compressed.
typedef struct FileStatistics {
    Text packed;
    size_t size; // 0 if there are none
    bool has_rows;
    uint64_t rows; // the deleted ones among them
} FileStatistics;

// `stats` need not have been checked.
MUST_USE bool statistics_pack(Json stats, Arena *arena, FileStatistics *packed, Error *error);

// As in SnapshotOps. Whatever is malformed proves nothing.
MUST_USE bool statistics_of_column(const FileStatistics *file, const DeltaSchema *table,
                                   size_t column, Arena *arena, Statistics *statistics,
                                   Error *error);
