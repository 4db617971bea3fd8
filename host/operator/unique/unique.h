// A pass that finds the first selected row of each key.
#pragma once

#include "host/plan/plan.h"

// For --unique: the others are no longer selected.
MUST_USE bool unique_bind_pass(Plan *plan, Error *error);

// For a rule, which leaves the selection as it is. The mask has the first rows once the pass has
// run.
MUST_USE const RowMask *unique_bind_rule(Plan *plan, const Definition *rule, Error *error);
