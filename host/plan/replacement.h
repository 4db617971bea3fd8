// --replace. The new values are a column of their own at the end of the plan's, since expressions
// that were bound earlier still read the old ones. The old column's `replaced_by` leads there.
#pragma once

#include "host/plan/plan.h"

MUST_USE bool plan_bind_replacement(Plan *plan, const Step *step, Error *error);

// Gives `field` the name and the place of a column. Without a definition, an operator makes its
// vectors.
MUST_USE bool plan_replace_column(Plan *plan, size_t column, Field field, const Expr *definition,
                                  Error *error);

// What an expression can give in the place of a stored column.
typedef enum NewValues {
    VALUES_OWN,     // a row's own value, or NULL
    VALUES_SETTLED, // others too, but it gives each of its results again
    VALUES_DERIVED,
} NewValues;

NewValues new_values_of(const Plan *plan, const Expr *expr, size_t column);

// Whether the way that a column is stored suits such values, if they have its type.
bool storage_stays(const Field *old, NewValues values);

// A column that has new values of this type, and is stored as before if it can be.
Field field_with_new_values(const Field *old, Type type, Duration duration, NewValues values);

// Whether their values are stored alike, as those of timestamps in two zones are.
bool types_differ_in_name_only(Type a, Type b);
