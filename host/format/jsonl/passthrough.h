// From JSON Lines to JSON Lines, a row that keeps its columns keeps its bytes, and otherwise each
// value keeps its text.
#pragma once

#include "host/format/format.h"
#include "host/format/text/cells.h"

typedef struct JsonOutput {
    const Schema *schema;
    const Text *names; // as JSON strings
    CellStyle style;   // for the columns that are not the input's
} JsonOutput;

bool json_passthrough_takes(const Writer *writer, const Slice *slice);

MUST_USE bool json_passthrough_encode(const JsonOutput *output, const Slice *slice, Arena *scratch,
                                      Buffer *out, Error *error);

// Writes what a file that is rewritten had before its first row.
MUST_USE bool json_passthrough_start(const WriteOptions *options, Sink *sink, Error *error);
