// The condition that a row must meet to get among the first rows of an order.
#pragma once

#include "host/operator/sort/order.h"

// True at least where the keys come before `values`, which are NULL for NULL, and with `takes_ties`
// also where they equal them.
MUST_USE const Expr *threshold_condition(const OrderKey *keys, const Scalar *const *values,
                                         size_t count, bool takes_ties, Arena *arena, Error *error);
