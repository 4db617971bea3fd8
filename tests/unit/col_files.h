// Whole `.col` files in memory, written and read through the format's interface.
#pragma once

#include "host/format/col/col.h"

enum { COL_TEST_MAX_PARTS = 8 };

typedef struct ColContents {
    size_t part_count;
    Chunk parts[COL_TEST_MAX_PARTS];
} ColContents;

// One slice for each chunk. The columns are named c0, c1 and so on; the first chunk gives their
// types, even if it has no rows.
MUST_USE bool col_file_write(const Chunk *chunks, size_t count, Codec codec, Arena *arena,
                             Text *file, Error *error);

// A descriptor of these bytes, which the caller closes.
int file_in_memory(Text file, bool as_stream);

// Loads and verifies everything, as --verify does. The vectors' time zones do not outlive the call.
MUST_USE bool col_file_read(Text file, bool as_stream, Arena *arena, ColContents *contents,
                            Error *error);
