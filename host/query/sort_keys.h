// The value of --sort: 'EXPR [ASC|DESC][, ...]'.
#pragma once

#include "host/query/query.h"

enum { MOST_SORT_KEYS = 256 };

// Appends its keys. Their expressions are only cut apart here, and parsed when they are bound.
MUST_USE bool parse_sort_keys(const char *text, SortKeys *keys, Arena *arena, Error *error);
