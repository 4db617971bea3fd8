// The rows that --bad-rows sets aside.
#pragma once

#include "host/format/text/column.h"

// Whether a value that is not NULL does not fit its declared column. One with two readings does: it
// stays, and is an error if it is used.
bool is_misfit(const TextColumn *column, ValueSyntax syntax, Text value);

MUST_USE const char *misfit_cause(const TextColumn *column, Text value, Arena *arena, Error *error);

// Puts rows whose text lies in the passage in order, and numbers their lines.
void number_bad_rows(BadRow *rows, size_t count, Passage passage);
