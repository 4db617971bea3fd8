// Counters: a row for each group, with its count and its aggregates.
#pragma once

#include "host/operator/operators.h"

BindOperator aggregate_bind;
