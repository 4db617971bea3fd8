// Rows in the order of their times are in the worst order for "the latest ten": every part beats
// the threshold of those before it. The statistics of the last parts give a good one from the
// start.
#pragma once

#include "host/operator/sort/order.h"

// Before a scan that selects every row. If the last parts' statistics prove a value of the key that
// at least `rows` rows do not come after, it sets that and returns true.
bool last_parts_bound(const Plan *plan, const OrderKey *key, uint64_t rows, Scalar *bound);

// For keys that are numbers, other than NaN.
static inline bool key_value_precedes(const OrderKey *key, Scalar a, Scalar b) {
    int order = scalar_compare(type_domain(key->term.expr->type), a, b);
    return key->descends ? order > 0 : order < 0;
}
