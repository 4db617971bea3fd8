// What a Parquet input's dictionaries hold, whether or not a row uses it.
#pragma once

#include "host/format/parquet/file.h"
#include "host/table/vector.h"

// The dictionary that a flat column has in a row group, as a plain vector. It has no rows if there
// is none, or if the file's writer is known to store only values that rows use.
MUST_USE bool parquet_stored_entries(Reader *reader, const RowGroup *group, size_t column,
                                     Arena *arena, Vector *entries, Error *error);

// Whether a column's dictionary in the part's row group has an entry that no row uses.
MUST_USE bool parquet_has_unused_entries(const Part *part, size_t column, bool *found,
                                         Error *error);
