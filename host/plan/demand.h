// Which rows of its key files a job can do without. There are two ways to tell:
//   - the conditions on a needle's column rule out parts of the file by their statistics;
//   - a pass over the input gathers the keys that are asked for, if that should cost less than
//     building the others. See host/engine/key_pass.h.
// The choice goes by the files and the query alone, since it decides which repeats are noticed.
#pragma once

#include "host/plan/plan.h"

// Once it is sealed, and before any table is read: sets each lookup's `demand` but for its `asked`,
// each search's `most_asked`, and whether a table's test may drop rows.
MUST_USE bool plan_find_demand(Plan *plan, Error *error);

// How much of the selection comes before any search.
typedef struct EarlySelection {
    bool narrows;     // the rows that are not selected need no search
    bool has_filter;  // and the first filter needs none
    bool has_limit;   // and no other filter or pass comes before -m or -q
    bool is_recorded; // the query's own scan takes that filter's result from the pass
} EarlySelection;

EarlySelection plan_early_selection(const Plan *plan);
