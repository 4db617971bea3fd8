// The table of operators. A new kind of result is a folder here, and a row in operators.c.
#pragma once

#include "host/output/destinations.h"
#include "host/plan/plan.h"
#include "host/scan/operator.h"

// An operator's first step. It binds its expressions, says in the plan's workload what it needs of
// the scan, and sets the plan's `result` if it gives one.
typedef Operator *BindOperator(Plan *plan, Destinations *destinations, Error *error);

// Binds those that the plan's query asks for. On failure too, `*chain` needs operators_close.
MUST_USE bool operators_bind(Plan *plan, Destinations *destinations, Operator **chain,
                             Error *error);

// Each takes a step along a chain, which may be empty.
MUST_USE bool operators_open(Operator *chain, Scan *scan, Error *error);
MUST_USE bool operators_finish(Operator *chain, Scan *scan, RowStream **result, Error *error);
void operators_explain(const Operator *chain, const Notes *out);
void operators_close(Operator *chain);

// Puts `stand_in` in the place of every operator but those that only write.
void operators_replace(Operator **chain, Operator *stand_in);
