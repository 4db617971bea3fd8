// Reading the statistics of a chunk's pages from its ColumnIndex.
#pragma once

#include "host/format/parquet/file.h"

// Each has an item for each page that is still to come, or else none.
typedef struct ColumnIndex {
    ThriftList null_pages, mins, maxes, nulls, nans;
} ColumnIndex;

// False if it is malformed, or not for so many pages. The bytes outlive it.
bool column_index_open(Text bytes, size_t pages, ColumnIndex *index);

// Those of the next page, which has so many entries. Text points into the bytes or the arena.
Statistics column_index_next(ColumnIndex *index, const Footer *footer, const Node *leaf,
                             uint64_t entries, Arena *arena);
