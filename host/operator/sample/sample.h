// --sample: a pass that leaves some of the selected rows selected.
#pragma once

#include "host/plan/plan.h"

MUST_USE bool sample_bind_pass(Plan *plan, Error *error);
