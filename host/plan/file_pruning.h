// Ruling out whole files by the values in their paths, or by what their table's log says of them.
#pragma once

#include "host/plan/plan.h"

// Before the scan. With a `backend`, on which the lookups are built, their keys count too. A file
// that is ruled out is not even counted, unless it `keeps_files`: the dataset's totals lose it, and
// the report gets its rows as far as they are known.
MUST_USE bool prune_files(const Plan *plan, Backend *backend, bool keeps_files, Report *report,
                          Error *error);

// The same question for one input, without the key sets, and whether skipping is on or not.
MUST_USE bool path_rules_out(const Plan *plan, const Input *input, Arena *scratch,
                             bool *is_ruled_out, Error *error);
