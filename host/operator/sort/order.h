// The keys of --sort for rows, and where an output's columns have them.
#pragma once

#include "host/operator/operators.h"
#include "host/sort/sorter.h"

typedef struct OrderKey {
    Term term;
    bool descends;
} OrderKey;

// A literal is refused, since it was meant as a column's number or name.
MUST_USE const Expr *order_bind_key(const char *text, const Scope *scope, Error *error);

// A key for each of the query's. A merge takes them from the shards' columns, and hides those that
// are there only for that.
MUST_USE OrderKey *order_bind(Plan *plan, Error *error);

// Sets the projection's `order`, and adds the keys that it lacks as its last columns.
MUST_USE bool order_add_to_projection(Plan *plan, const OrderKey *keys, Projection *projection,
                                      Error *error);

// A shard leaves --offset to the merge, and so keeps that many rows more.
SortSpec order_with_limits(SortSpec spec, const Query *query);
