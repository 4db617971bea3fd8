// A *detail* is what a measure must know of each group beyond its totals: the different values, all
// the values, or sums for each band of floats.
//
// Most are a grouping by the keys and one more. A shard writes those groups as further rows of its
// summary, and --merge takes them in again. Otherwise each detail ends by giving its results to the
// join of all the summary's columns.
#pragma once

#include "host/operator/aggregate/join.h"
#include "host/operator/aggregate/quantiles.h"

typedef enum DetailKind { DETAIL_DISTINCT, DETAIL_QUANTILES, DETAIL_BANDS } DetailKind;

typedef struct Detail {
    DetailKind kind;
    const char *name; // of its first measure
    Text source;      // of its expression
    Grouping grouping;
    Quantiles *quantiles; // in its place, except in a shard
    Collector bands;
    size_t result_count;
    size_t first_result; // among the join's columns; in a shard, where its own start in the summary
    struct Detail *next;
} Detail;

// The caller has set its kind and name. `value` is NULL in a merge.
MUST_USE bool detail_bind(Detail *detail, const Grouping *groups, const char *flag,
                          const Expr *value, Error *error);

Type detail_result_type(const Detail *detail);

// Once all its measures are known: adds its results to the join or, in a shard, its columns to the
// plan's result.
MUST_USE bool detail_bind_results(Detail *detail, GroupJoin *join, Error *error);
MUST_USE bool detail_bind_shard_columns(Detail *detail, Error *error);

// As in OperatorOps.
MUST_USE bool detail_open(Detail *detail, Backend *backend, Error *error);
MUST_USE bool detail_consume(Detail *detail, Batch *batch, Error *error);
void detail_close(Detail *detail);

// With `gives_counts`, distinct values also give each group's count.
MUST_USE bool detail_finish(Detail *detail, GroupJoin *join, bool gives_counts, Error *error);
