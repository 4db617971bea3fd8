// Single values as their standard text, which value_parse.h reads back the same.
#pragma once

#include "host/table/type.h"

// Each function may write this many bytes at `out`. It returns the end of the text, and no NUL.
enum { VALUE_TEXT_MAX = 64 };

char *print_integer(char *out, Int128 value);

// For a type that is not in the text domain: the shortest float that reads back the same, `NaN`,
// `inf` or `-inf`; a decimal with all its scale; ISO 8601 times, with `Z` if they have a zone.
char *print_value(char *out, Type type, Scalar value);
