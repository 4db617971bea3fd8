// Text as a terminal shows it.
#pragma once

#include "host/format/text/cells.h"

#define DISPLAY_NULL "NULL"

// Cells of valid UTF-8 that cannot move the cursor, end a line or reorder it: what could is shown
// as an escape. Only a NULL is DISPLAY_NULL; a string that says so is quoted.
extern const CellStyle display_style;

// The longest start of such a cell that takes at most `limit` columns, and how many it does take.
typedef struct Fitted {
    Text text;
    size_t width;
} Fitted;

Fitted display_fit(Text cell, size_t limit);
