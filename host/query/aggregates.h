// A measure as the user asked for it.
#pragma once

#include "host/base/error.h"

typedef enum AggregateKind {
#define AGGREGATE(id, ...) AGGREGATE_##id,
#include "host/query/aggregates.def"
#undef AGGREGATE
} AggregateKind;

typedef struct Aggregate {
    AggregateKind kind;
    const char *function; // its option's name
    const char *argument; // and value
    const char *text;     // EXPR [AS NAME]
    double fraction;      // of a quantile
} Aggregate;

// The option must be one of aggregates.def.
Aggregate aggregate_of(const char *option, const char *value);

// Takes `P=` off its text.
MUST_USE bool aggregate_read_fraction(Aggregate *aggregate, Error *error);
