// The error for a value that cannot be read as its column's type, with the flag that would help.
#pragma once

#include "host/format/text/column.h"

// It is ERROR_TYPE_MISMATCH if the evidence of all rows could lead to another type or spelling.
bool fail_type_mismatch(const TextColumn *column, ValueSyntax syntax, const Passage *passage,
                        Text value, Error *error);

// Whether the value is a date in a spelling that leaves something open. If so, this says what.
bool explain_date(const TextColumn *column, ValueSyntax syntax, Text value, Error *error);

// For a value that does not fit a declared column: whether a flag could make it.
bool has_two_readings(const TextColumn *column, ValueSyntax syntax, Text value);

// `--type COL=TYPE` as it would be typed in a shell.
typedef struct TypeFlag {
    char text[256];
} TypeFlag;

TypeFlag type_flag(const char *column, Type type);
