// Shapes the summary of rules, or that of --describe. Counters shape their groups themselves, which
// spares sorting them twice.
#pragma once

#include "host/operator/operators.h"

bool having_is_wanted(const Query *query);
BindOperator having_bind;
