// --top with --sort: a pass over just the keys, which leaves only the first rows selected.
#pragma once

#include "host/plan/plan.h"

// It adds none where sorting all the selected rows is as good.
MUST_USE bool top_bind_pass(Plan *plan, Error *error);
