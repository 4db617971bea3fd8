// The rows that --bad-rows sets aside.
#pragma once

#include "host/format/csv/rows.h"

// Moves the rows with a value that does not fit a declared column to `bad`, where rows_split left
// those of another width. Then it puts them all in order, and numbers their lines.
MUST_USE bool set_bad_rows_aside(Rows *rows, const TextColumn *columns, const Dialect *dialect,
                                 Arena *arena, Error *error);
