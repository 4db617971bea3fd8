// The values that the log gives to a file's partition columns.
#pragma once

#include "host/dataset/catalog/delta/table_schema.h"
#include "host/dataset/catalog/hive.h"

// One for each partition column, spelled so that hive_parse takes it. It fails for a value that is
// not of its column's type.
MUST_USE const PathValue *partition_values_parse(Json values, const DeltaSchema *table,
                                                 Arena *arena, Error *error);
