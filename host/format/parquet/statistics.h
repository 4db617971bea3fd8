// What a file's statistics soundly say. Whatever is doubtful is left out.
#pragma once

#include "host/format/parquet/footer.h"

// Text bounds point into the footer, or into `arena`.
Statistics chunk_statistics(const Footer *footer, const Node *leaf, const ColumnChunk *chunk,
                            Arena *arena);

// The bounds among the statistics in a page's header.
Statistics header_bounds(const Footer *footer, const Node *leaf, ThriftValue stored, Arena *arena);

// Sets the bounds from stored ones that are in the leaf's column order.
void statistics_set_bounds(Statistics *statistics, const Footer *footer, const Node *leaf,
                           Text least, Text greatest, Arena *arena);

// Sets the counts of NULLs and NaNs among `entries`, where they are present and possible.
void statistics_set_counts(Statistics *statistics, const Node *leaf, ThriftValue nulls,
                           ThriftValue nans, uint64_t entries);
