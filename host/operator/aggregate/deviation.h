// --stddev, from exact sums: those of the values, and of each digit of their squares.
//
// Floats are first grouped by their bands of exponents, as moment_ops.h defines those. Within a
// band they are integers, and the bands of a group are put together at the end. So no sum is ever
// rounded, and the result does not depend on the order of the rows.
#pragma once

#include "host/operator/aggregate/collector.h"
#include "host/operator/aggregate/grouping.h"

// Adds the accumulators NAME.total, NAME.squares0 and so on. `value` is of integers, and is NULL in
// a merge.
MUST_USE bool deviation_add_sums(Grouping *grouping, const Expr *value, const char *name,
                                 Error *error);

// The result of one group, from its number of values and `count` such sums.
Value deviation_of_sums(uint64_t values, const Vector *sums, size_t count, uint32_t row);

// Of a float.
MUST_USE const Expr *deviation_band(const Expr *value, Arena *arena, Error *error);
MUST_USE const Expr *deviation_units(const Expr *value, Arena *arena, Error *error);

// The bands' sums, until all those of a group are at hand.
void bands_init(Collector *bands, const CounterShape *groups, Memory *memory);

// `sums` has the band, the number of values, and then the accumulators above.
MUST_USE bool bands_add(Collector *bands, const Chunk *keys, const Chunk *sums, Arena *scratch,
                        Error *error);
MUST_USE bool bands_finish(Collector *bands, const GroupVisitor *visitor, Error *error);
