// Searching a plan's key tables for the values in the inputs' paths.
#pragma once

#include "host/expr/extent.h"
#include "host/plan/plan.h"

// Whether all the input's rows look for the same key: it stores none of the needles.
bool search_is_constant(const Plan *plan, const Search *search, const Input *input);

// Once the lookups are built: whether the evidence on some rows' needles shows that the search
// which gives this column has a match for none of them.
bool plan_search_finds_nothing(const Plan *plan, size_t column, const Evidence *evidence);

// Likewise. Fills `found` with a bitmap for each search, or NULL if it was not
// run. An input's bit means something only if the search is constant there.
MUST_USE bool search_paths(const Plan *plan, Backend *backend, Arena *arena, const uint64_t **found,
                           Error *error);
