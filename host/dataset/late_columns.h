// An input whose rows name their own columns, as JSON Lines does, may hold one that its first rows
// lack. So its reader looks for every column of the table.
#pragma once

#include "host/dataset/schema_union.h"

// Before schema_union_finish: a --type may name a column that no input has shown yet.
MUST_USE bool late_columns_declare(SchemaUnion *joined, Dataset *dataset, Error *error);

// After it: gives such inputs numbers for the columns that they lack.
MUST_USE bool late_columns_number(Dataset *dataset, Error *error);

// Before an input's first part: adds those columns to its reader.
MUST_USE bool late_columns_add(const Dataset *dataset, Input *input, Error *error);
