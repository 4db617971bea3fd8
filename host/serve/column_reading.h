// Reads whole columns into the cache: packed, in a few large blocks, and on the device too.
#pragma once

#include "host/serve/cached_table.h"

// Fills each of the table's `new_item`s, whose value becomes a Vector for each part, and appends a
// CachedPart for each. `is_sized` if the parts' stored bytes add up to the file's size. The error
// is ERROR_MEMORY if there may be room another time.
MUST_USE bool read_columns(TableUse *table, Reader *reader, bool is_sized, Buffer *parts,
                           Error *error);
