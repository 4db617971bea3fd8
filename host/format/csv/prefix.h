// The start of an input, from which its layout and its types come.
#pragma once

#include "host/format/csv/input.h"
#include "host/format/csv/layout.h"

typedef struct Prefix {
    Buffer bytes;
    Layout layout;
    Passage data; // what follows the header; unless the input has ended, it may stop within a row
} Prefix;

// Reads a fixed amount, or more if that holds no row, or less from a pipe that pauses. It says what
// it skips. The layout points into the arena. The caller frees `bytes`, after a failure too.
MUST_USE bool prefix_read(TextInput *input, char delimiter, const ReadOptions *options,
                          Arena *arena, Prefix *prefix, Error *error);
