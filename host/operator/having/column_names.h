// Lets an expression of a summary name a measure as SQL would, as in `sum(price) > 100`.
#pragma once

#include "host/table/schema.h"

// The text with quotes around each column's name that has brackets, and `count` for `count(*)`.
MUST_USE const char *quote_measures(const char *text, const Schema *summary, Arena *arena,
                                    Error *error);
