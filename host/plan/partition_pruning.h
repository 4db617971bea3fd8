// Spares the listing of a prefix the partitions that the predicate rules out. That must be settled
// before the table's columns are known, so it is a guess from the folders' names alone, which is
// checked once the plan is bound.
#pragma once

#include "host/dataset/catalog/bucket_listing.h"
#include "host/expr/syntax.h"
#include "host/plan/plan.h"

typedef struct PartitionPruning {
    PartitionFilter filter;
    const Query *query;
    const Syntax **predicates;
    Names unlisted; // folders, each with its slash
    Arena *arena;
} PartitionPruning;

// The filter for the query's ReadOptions, or NULL if the query needs every file. It must not move.
PartitionFilter *partition_pruning_open(PartitionPruning *pruning, const Query *query,
                                        Arena *arena);

// Whether the plan too rules out all that was not listed, and whether the path columns that it uses
// have the types that all the folders would give them. If the store does not say, the filter
// `has_failed`, and the error tells why.
bool partition_pruning_holds(PartitionPruning *pruning, const Plan *plan, Error *error);
