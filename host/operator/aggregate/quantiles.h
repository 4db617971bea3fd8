// --quantile: keeps the codes of an expression's values by group, and selects ranks among them.
#pragma once

#include "host/operator/aggregate/collector.h"
#include "host/operator/aggregate/grouping.h"

// More quantiles than this of one expression do not share their values.
enum { MOST_SHARED_QUANTILES = 128 };

// Those of times are in microseconds, unless the values' unit is smaller.
enum { QUANTILE_TIME_SCALE = 6 };

typedef struct Quantiles {
    const Grouping *groups; // whose keys it takes
    Term value;
    Term weight; // in a merge: how many values each row stands for
    QuantileShape shape;
    double fractions[MOST_SHARED_QUANTILES];
    Backend *backend;
    ValueStore *store;   // if that is a device, and can keep such values
    Collector collector; // for those that it does not
    uint64_t total_weight;
} Quantiles;

// Fails unless the values have quantiles.
MUST_USE bool quantile_check_type(const Plan *plan, const Expr *value, Error *error);

// `weight` may be NULL. The caller then adds the fractions.
MUST_USE bool quantiles_bind(Quantiles *quantiles, const Grouping *groups, const Expr *value,
                             const Expr *weight, Error *error);

void quantiles_add_fraction(Quantiles *quantiles, double fraction);

// Whether its items are bare codes of 64 bits.
bool quantiles_suit_a_device(const Quantiles *quantiles);

// As in OperatorOps.
MUST_USE bool quantiles_open(Quantiles *quantiles, Backend *backend, Error *error);
MUST_USE bool quantiles_consume(Quantiles *quantiles, Batch *batch, Error *error);
MUST_USE bool quantiles_finish(Quantiles *quantiles, const GroupVisitor *visitor, Error *error);
void quantiles_close(Quantiles *quantiles);
