// --describe under --shard and --merge. A shard's summary has a row that names each column, and a
// row for each of its values, as text, with how often it occurs.
#pragma once

#include "host/operator/describe/profile.h"
#include "host/operator/having/shaping.h"
#include "host/operator/operators.h"

// Makes those the plan's result.
MUST_USE bool shard_bind_columns(Shaping *rows, Error *error);
MUST_USE bool shard_add_columns(Shaping *rows, const Profile *profiles, size_t count, Error *error);
MUST_USE bool shard_add_values(Shaping *rows, size_t number, const Vector *values,
                               const Vector *counts, Arena *scratch, Error *error);

BindOperator merged_describe_bind;

// Splits groups of a column's number, a value and a count by that number, which is never NULL.
typedef bool ColumnValues(void *context, size_t number, const Vector *values, const Vector *counts,
                          Arena *scratch, Error *error);
MUST_USE bool for_each_column(const Chunk *groups, ColumnValues *take, void *context,
                              Arena *scratch, Error *error);
