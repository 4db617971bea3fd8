// A column's statistics, to and from its entry in a group's header.
#pragma once

#include "host/format/col/layout.h"

// Text bounds that are too long become looser ones, or none.
void col_set_bounds(ColEntry *entry, Domain domain, const Statistics *statistics);

// Text bounds point into the entry.
Statistics col_statistics(ColColumn column);

// Whether the bounds are in order and are values of the type. Integers must have them.
bool col_bounds_are_possible(ColColumn column);

// The greatest minus the least of a column of integers.
static inline Uint128 col_span(const ColEntry *entry) {
    return (Uint128)entry->greatest.integer - (Uint128)entry->least.integer;
}
