// --merge: groups the rows of summaries as the shards grouped those of the input.
#pragma once

#include "host/operator/aggregate/grouping.h"

// A column of counts takes this many accumulators.
enum { ACCUMULATORS_OF_A_COUNT = 2 };

// First: fails unless the inputs are a sound set of summaries that have these keys.
MUST_USE bool merge_bind_keys(Grouping *grouping, Names keys, Error *error);

// Before that: a column of this name is of strings, whatever they look like.
MUST_USE bool merge_read_as_text(Plan *plan, const char *name, Error *error);

// Whether any summary has the column.
bool merge_has_column(const Plan *plan, const char *name);

// A column that every summary must have. The second must be of int64s or narrower integers.
MUST_USE const Expr *merge_column(Plan *plan, const char *name, Error *error);
MUST_USE const Expr *merge_integers(Plan *plan, const char *name, Error *error);

// These add the accumulators for such a column. An exact sum is not of floats.
MUST_USE bool merge_add_exact_sum(Grouping *grouping, const char *name, Error *error);
MUST_USE bool merge_add_column(Grouping *grouping, AccumulatorKind kind, const char *name,
                               Error *error);
MUST_USE bool merge_add_count(Grouping *grouping, const char *name, Error *error);

// An accumulator as a column of a summary. For a shard, the second adds them all to the plan's.
Field merge_field_of_accumulator(const Grouping *grouping, size_t index);
MUST_USE bool merge_bind_accumulators(const Grouping *grouping, Error *error);

// A group's total of the column of counts whose accumulators start at `first`.
MUST_USE bool merge_read_count(const Grouping *grouping, const Chunk *groups, size_t first,
                               uint32_t row, uint64_t *count, Error *error);

// The same for all the groups, of the column of counts that was added last.
MUST_USE bool merge_restore_counts(const Grouping *grouping, const Chunk *groups, Arena *arena,
                                   Vector *counts, Error *error);
