// An output whose rows go through a sorter, and are written once the scan has ended.
#pragma once

#include "host/operator/sort/order.h"

typedef struct SortedOutput {
    Output *output;
    const Projection *projection;
    Sorter *sorter;
    // From delimited text to the same, each row is sorted as its finished line. That keeps its
    // spelling, and spares parsing the columns that are no keys.
    bool sorts_lines;
    size_t *columns; // the projection's, for each of the sorter's but the line
    size_t column_count;
} SortedOutput;

// Its first two members are set. It takes one of `shares` equal parts of the memory.
MUST_USE bool sorted_output_open(SortedOutput *sorted, Plan *plan, Backend *backend, size_t shares,
                                 Error *error);

// On any thread. The slice has vectors for the keys, also if it is stored.
MUST_USE bool sorted_output_add(SortedOutput *sorted, const Slice *slice, Arena *scratch,
                                Error *error);

MUST_USE bool sorted_output_finish(SortedOutput *sorted, const Scan *scan, Error *error);
void sorted_output_close(SortedOutput *sorted);
