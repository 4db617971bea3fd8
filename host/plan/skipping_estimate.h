// How much of a table its parts' statistics will spare the scan.
#pragma once

#include "host/plan/plan.h"

// The share of the rows that are in parts which the first filter does not rule out. That filter
// needs no search. It errs on the high side if there are over `most_inputs`, and is 1 if one fails.
double share_left_by_statistics(const Plan *plan, size_t most_inputs);
