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
