// Finds the table in the first lines of some text: its delimiter, its header and its first row.
#pragma once

#include "host/format/csv/rows.h"

typedef struct Layout {
    Dialect dialect;
    Record first;      // the header, or the first row; of width 0 if no row has ended
    Text title;        // the first line that was skipped as a title; empty if none was
    Text header_value; // the first of the header's cells that could be data; empty if none
    size_t data_start; // where the rows begin
    bool is_settled;   // a row has been seen, so more text is not worth waiting for
} Layout;

// `delimiter` is 0 to have it found. The layout points into the text and the arena.
MUST_USE bool layout_find(Text text, char delimiter, const ReadOptions *options, Arena *arena,
                          Layout *layout, Error *error);

// A name for each column, none empty and no two alike.
MUST_USE const char **layout_names(const Layout *layout, const ReadOptions *options, Arena *arena,
                                   Error *error);
