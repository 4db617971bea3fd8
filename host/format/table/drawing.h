// The lines of a table, appended to a buffer.
#pragma once

#include "host/base/buffer.h"
#include "host/format/table/layout.h"

typedef struct Drawing {
    TableLayout layout;
    bool colour;
    Buffer out;
} Drawing;

// Cells are as display.h makes them, one for each column. `bar` is from 0 to 1.
MUST_USE bool draw_header(Drawing *drawing, const Text *names, Error *error);
MUST_USE bool draw_row(Drawing *drawing, const Text *cells, double bar, Error *error);

// How many rows there are, and what was left out, for a terminal `room` columns wide.
MUST_USE bool draw_total(Drawing *drawing, uint64_t shown_rows, uint64_t rows, size_t room,
                         Error *error);
