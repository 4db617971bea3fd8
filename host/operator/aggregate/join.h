// Joins the columns that several sources have for the same groups. Their rows go into one more
// counter, each with NULL for the columns of the others. So the join runs on either device, and
// spills, as any counting does.
#pragma once

#include "host/operator/aggregate/grouping.h"

// Its groups have the keys, the number of rows that were joined, the count, and the columns.
typedef struct GroupJoin {
    Grouping grouping;
} GroupJoin;

// For the groups of `source`, whose accumulators are the first columns.
MUST_USE bool join_bind(GroupJoin *join, const Grouping *source, Error *error);

// Adds a column of which each group gets one value at most, or one that counts. It gives its
// number.
MUST_USE bool join_add_values(GroupJoin *join, Type type, const char *name, size_t *column,
                              Error *error);
MUST_USE bool join_add_count(GroupJoin *join, const char *name, size_t *column, Error *error);

// Its `top` is to go by a column that counts, or by the count if that is NO_COLUMN.
void join_rank_by(GroupJoin *join, size_t column);

// Some rows of a source. The vectors may be on the device.
typedef struct JoinRows {
    uint32_t rows;
    const Vector *keys;
    const Vector *counts; // of the input's rows, if this is the source that gives them
    size_t first;         // the column of the first of `values`
    const Vector *values;
    size_t value_count;
} JoinRows;

MUST_USE bool join_add(GroupJoin *join, Executor *executor, JoinRows rows, Error *error);
