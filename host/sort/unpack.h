// From records to chunks.
#pragma once

#include "host/sort/record.h"

// The output's columns of the listed records. NULL rows are zero or empty, and only a vector with
// some has a validity. Text refers to the layout's dictionary if every record has a code for it.
MUST_USE bool unpack_records(const SortLayout *layout, SortList list, Arena *arena, Chunk *chunk,
                             Error *error);
