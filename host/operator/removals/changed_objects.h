// What --in-place asks a store before it replaces objects.
#pragma once

#include "host/operator/removals/removals.h"

// The checks of checks.h for the files that are objects, all side by side.
MUST_USE bool check_changed_objects(const Plan *plan, const Removals *removals, Error *error);

// Starts to fetch the first of them, so that they have arrived when those checks are done.
void prefetch_changed_objects(Plan *plan, const Removals *removals);
