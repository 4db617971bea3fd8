// Single values as their standard text, which value_parse.h reads back the same.
#pragma once

#include "host/table/type.h"

// Each function may write this many bytes at `out`. It returns the end of the text, and no NUL.
enum { VALUE_TEXT_MAX = 64 };

char *print_integer(char *out, Int128 value);

// For a type that is not in the text domain: the shortest float that reads back the same, `NaN`,
// `inf` or `-inf`; a decimal with all its scale; ISO 8601 times, with `Z` if they have a zone.
char *print_value(char *out, Type type, Scalar value);

// The same for loops that know their type. `scale` is the type's. A year outside 0 to 9999 has a
// sign, and a time outside the day is a signed count of hours, as `-01:30:00` or `25:00:00`.
char *print_bool(char *out, bool value);
char *print_float64(char *out, double value);
char *print_float32(char *out, float value);
char *print_decimal(char *out, Int128 value, unsigned scale);
char *print_ipv4(char *out, uint32_t value);
char *print_date(char *out, int64_t days);
char *print_time(char *out, int64_t units, unsigned scale);
char *print_timestamp(char *out, int64_t units, unsigned scale, bool has_zone);

// Two digits for each byte, however many those are.
char *print_hex(char *out, Text bytes);
