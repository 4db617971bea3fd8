// Conditions that read nothing but one lookup's columns. They can be tested once for each row of
// its file, as that is read, and the scan then only asks whether its search has found a row.
#pragma once

#include "host/plan/plan.h"

// `*search` is the one whose table may test the condition, or NULL. `has_plain_filter` says whether
// other conditions select rows before any search.
MUST_USE bool table_test_find(Plan *plan, const Expr *condition, bool has_plain_filter,
                              Search **search, Error *error);

// Gives the table all its conditions, and returns what the scan tests in their place.
MUST_USE const Expr *table_test_bind(Plan *plan, Search *search, const Expr *const *conditions,
                                     size_t count, Error *error);
