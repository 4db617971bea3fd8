// The start of an input, from which its layout and its types come.
#pragma once

#include "host/format/csv/layout.h"
#include "host/format/text/input.h"

typedef struct Prefix {
    Buffer dropped; // for TEXT_REWRITTEN: the byte order mark, and the lines of --skip
    Buffer bytes;   // what follows those
    CsvLayout layout;
    Passage data; // what follows the header; unless the input has ended, it may stop within a row
} Prefix;

// Reads a fixed amount, or more if that holds no row, or less from a pipe that pauses. It says what
// it skips. The layout points into the arena. The caller frees the buffers, also on failure.
MUST_USE bool prefix_read(TextInput *input, bool is_named_tsv, const ReadOptions *options,
                          Arena *arena, Prefix *prefix, Error *error);
