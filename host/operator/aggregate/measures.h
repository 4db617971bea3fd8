// Each measure as the accumulators and details that it needs, and its result from those.
#pragma once

#include "host/operator/aggregate/details.h"

typedef struct Measure {
    const Aggregate *aggregate;
    Field field;
    // Its accumulators; or, with a detail, which of that one's results it is.
    size_t first;
    size_t count;
    Detail *detail;

    // Exact sums whose values differ by a constant share the first one's accumulator:
    // sum(x + 7) is sum(x + 2) + 5 * count(x).
    const Expr *summed; // x, if it is such a sum
    Int128 offset;      // from x in the first of them; in the others, from the first
    bool is_shifted;    // it is one of the others
    size_t values;      // of those: the accumulator that counts x
} Measure;

// `(Measures){.groups.plan = plan}` has none.
typedef struct Measures {
    Grouping groups; // by the keys of --count-by
    Measure *items;
    size_t count;
    Detail *details;
} Measures;

// Binds the keys and the measures of the plan's query. In a merge, the last accumulators are those
// of the count.
MUST_USE bool measures_bind(Measures *measures, Error *error);

// `totals` are plain, and are the accumulators and then the details' results.
MUST_USE bool measure_result(const Measure *measure, const Vector *totals, Arena *arena,
                             Vector *result, Error *error);

// A sum of counts as an int64, with 0 for NULL.
MUST_USE bool counts_of_sums(const Vector *sums, Arena *arena, Vector *counts, Error *error);
