// Ruling out whole files by the values in their paths.
#pragma once

#include "host/engine/plan.h"

// Before the scan. A file that is ruled out is not even counted, unless the job `needs_every_row`;
// then the dataset's totals lose it, and the report gets its rows as far as they are known.
MUST_USE bool prune_files(const Plan *plan, bool needs_every_row, JobReport *report, Error *error);
