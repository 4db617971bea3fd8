// Which columns each output of rows gets.
#pragma once

#include "host/operator/operators.h"

// Sets the plan's `outputs`, and its workload's `written`.
MUST_USE bool projections_bind(Plan *plan, Destinations *destinations, Error *error);
