// --quantile: keeps the codes of an expression's values by group, and selects ranks among them.
#pragma once

#include "host/backend/quantile.h"
#include "host/operator/aggregate/collector.h"
#include "host/operator/aggregate/grouping.h"

// More quantiles than this of one expression do not share their values.
enum { MOST_SHARED_QUANTILES = 128 };

typedef struct Quantiles {
    const Grouping *groups; // whose keys it takes
    Term value;
    Term weight; // in a merge: how many values each row stands for
    Type type;   // of the results
    QuantileForm form;
    double fractions[MOST_SHARED_QUANTILES];
    size_t count;
    Collector collector;
    uint64_t total_weight;
} Quantiles;

// Fails unless the values have quantiles.
MUST_USE bool quantile_check_type(const Plan *plan, const Expr *value, Error *error);

// `weight` may be NULL. The caller then adds the fractions.
MUST_USE bool quantiles_bind(Quantiles *quantiles, const Grouping *groups, const Expr *value,
                             const Expr *weight, Error *error);

// As in OperatorOps.
void quantiles_open(Quantiles *quantiles);
MUST_USE bool quantiles_consume(Quantiles *quantiles, Batch *batch, Error *error);
MUST_USE bool quantiles_finish(Quantiles *quantiles, GroupSink sink, unsigned threads,
                               Error *error);
void quantiles_close(Quantiles *quantiles);
