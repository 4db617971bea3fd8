// Drops, renames and replaces the fields of text that is rewritten, and keeps every other byte.
#pragma once

#include "host/format/csv/reader.h"
#include "host/format/writer.h"

typedef struct LineEditor {
    const CsvReader *reader;
    const Schema *schema;
    size_t *sources; // for each of the output's columns, the reader's
    bool edits_rows;
    Text header; // the new line, without its end; empty if the old one stays
} LineEditor;

// Fails unless the schema has some of the reader's columns, in their order.
MUST_USE bool line_editor_open(LineEditor *editor, const CsvReader *reader, const Schema *schema,
                               Arena *arena, Error *error);

// Appends text that holds no rows. Wherever that has the header, it gets the new one.
MUST_USE bool line_editor_put_gap(const LineEditor *editor, Text gap, Buffer *out, Error *error);

// Appends the slice's passage and its footer, without the rows that are not selected.
MUST_USE bool line_editor_put_slice(const LineEditor *editor, const Slice *slice, Arena *scratch,
                                    Buffer *out, Error *error);
