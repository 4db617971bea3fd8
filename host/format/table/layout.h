// How wide a table's columns are drawn.
#pragma once

#include "host/base/common.h"

enum { COLUMN_GAP = 2 };

typedef struct TableColumn {
    size_t name_width;
    size_t cell_width; // of the widest
    bool is_text;      // only text is shortened to make room: half a number would mislead
    bool is_number;
    size_t width; // as drawn
} TableColumn;

typedef struct TableLayout {
    TableColumn *columns;
    size_t count;
    size_t shown;     // the first ones; a column of `…` stands for the rest
    size_t bar_width; // 0 for no bars
} TableLayout;

// Sets the widths and `shown` for a line of at most `room` columns, or of any length if that is 0.
void table_fit(TableLayout *layout, size_t room, bool has_bars);
