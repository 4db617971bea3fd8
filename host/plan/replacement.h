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
    VALUES_OWN,        // a row's own value, or NULL
    VALUES_OWN_OR_ONE, // its own value, or that of one expression without the column
    VALUES_OTHER,      // what does not depend on the column
    VALUES_DERIVED,
} NewValues;

NewValues new_values_of(const Expr *expr, size_t column);

// A column that has new values of this type. It is stored as before, if that can hold them.
Field field_with_new_values(const Field *old, Type type, NewValues values);
