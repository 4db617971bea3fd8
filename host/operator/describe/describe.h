// --describe: a row for each column of the selected rows.
#pragma once

#include "host/operator/operators.h"

bool describe_is_wanted(const Query *query);
BindOperator describe_bind;
