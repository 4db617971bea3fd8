// The host's routines between text and other types. The spellings are DuckDB's.
#pragma once

#include "host/expr/functions/host_call.h"

// The node's `shifts` lead from an instant to its wall time, or are NULL.
TextWriter write_value;

// The same for strftime, whose second argument is a format that has passed the check.
TextWriter write_formatted_time;
MUST_USE bool check_time_format(Text format, Error *error);

// From a string to binary, with `\xFF` for a byte.
TextWriter write_unescaped;

// To any other type. The node's `shifts` are for a time that has an offset where the type has no
// zone, or the reverse.
MUST_USE bool parse_values(HostCall *call, Vector *out);
