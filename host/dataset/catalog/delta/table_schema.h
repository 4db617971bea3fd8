// A table's columns, from the `schemaString` of its metadata.
#pragma once

#include "host/dataset/catalog/delta/protocol.h"
#include "host/format/column_map.h"

// Where a column is in the log's statistics and partition values.
typedef struct ColumnPlace {
    const MappedField *field;
    size_t parent; // the column of its struct, or NO_COLUMN
} ColumnPlace;

typedef struct DeltaSchema {
    Schema schema; // as a Parquet file has it: the columns, and then their structs' fields, hidden
    ColumnPlace *places;
    ColumnMap map;
    size_t *partition_columns;
    size_t partition_count;
} DeltaSchema;

MUST_USE bool delta_schema_parse(Json metadata, MappingMode mode, Arena *arena, DeltaSchema *schema,
                                 Error *error);
