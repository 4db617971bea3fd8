// What a chunk's data pages hold, gathered as they are written: for its page index, and for its
// statistics.
#pragma once

#include "host/format/parquet/write_bounds.h"

typedef struct PageLocation {
    uint64_t offset; // within its chunk
    uint64_t size;   // as stored, with its header
    uint64_t first_row;
} PageLocation;

// `(PageIndex){.arena.memory = ..., .locations.memory = ...}` is ready for page_index_begin.
typedef struct PageIndex {
    const Node *leaf;
    Buffer locations; // a PageLocation for each page
    struct IndexedPage *pages;
    size_t count;
    Statistics whole; // of all the pages
    Arena arena;
} PageIndex;

// Forgets the pages so far.
void page_index_begin(PageIndex *index, const Node *leaf);
void page_index_free(PageIndex *index);

MUST_USE bool page_index_add(PageIndex *index, PageLocation location, size_t entries,
                             Statistics statistics, Error *error);

// Writes the ColumnIndex, or nothing if a page has values but no bounds, as when all are NaN.
void put_column_index(ThriftWriter *thrift, const PageIndex *index, Buffer *temporary);

// Writes the OffsetIndex of a chunk at this offset in the file, given its `locations`.
void put_offset_index(ThriftWriter *thrift, Text locations, uint64_t offset);
