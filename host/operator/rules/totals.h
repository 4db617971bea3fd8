// The result of rules: a row for each, with how often it was true, false and NULL.
#pragma once

#include "host/operator/operators.h"

typedef struct RuleTotal {
    uint64_t passed;
    uint64_t unknown;
} RuleTotal;

// Sets the plan's result, and gives a zeroed total for each rule.
MUST_USE RuleTotal *rule_totals_bind(Plan *plan, Error *error);

// `rows` were checked. It also sets the report's `broken_rules`.
MUST_USE bool rule_totals_finish(Plan *plan, const RuleTotal *totals, uint64_t rows, Report *report,
                                 RowStream **result, Error *error);

// For --merge, in place of rules_bind.
BindOperator merged_rules_bind;
