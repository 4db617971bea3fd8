// Finds the records of a block that can still be among the first few of a sort.
#pragma once

#include "host/sort/record.h"

// Lists, in the block's order, at least its first `wanted` records of those that precede
// `threshold`, which may be NULL.
MUST_USE bool shortlist_records(const SortLayout *layout, SortBlock block, const char *threshold,
                                uint64_t wanted, Arena *scratch, SortList *list, Error *error);
