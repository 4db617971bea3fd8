// Where the data pages of a column chunk start.
#pragma once

#include "host/format/parquet/file.h"

typedef struct PageStart {
    uint64_t offset;
    uint64_t first_row; // the number of rows that begin before the page
    uint64_t entries_left;
} PageStart;

// Appends a PageStart for each page, or nothing if the chunk has no offset index. Their
// `entries_left` is only a bound.
MUST_USE bool offset_index_read(const Part *part, const ColumnChunk *chunk, Buffer *starts,
                                Error *error);
