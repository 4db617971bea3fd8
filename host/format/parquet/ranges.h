// Which bytes of an object a part's columns take, so that they can be fetched before they are read.
#pragma once

#include "host/format/parquet/file.h"

// As ReaderOps has it.
MUST_USE bool part_list_ranges(Part *part, const RangeRequest *request, Buffer *ranges,
                               Error *error);

// For a writer that takes some columns of a part as they are stored: has them fetched, and kept as
// long as `arena`. `rows` may run on to the end of the part's group. NO_COLUMN is passed over.
void part_prefetch_stored(const Part *part, uint32_t rows, const size_t *columns, size_t count,
                          Arena *arena);

// Has the offset indexes of these columns fetched side by side, and perhaps their column indexes.
void part_prefetch_indexes(Part *part, const size_t *columns, size_t count, bool with_bounds);
