#include "host/format/table/layout.h"

enum { SHORTENED_WIDTH = 12, LEAST_BAR = 10, GREATEST_BAR = 40, ELISION_WIDTH = COLUMN_GAP + 1 };

static size_t whole_width(const TableColumn *column) {
    return MAX(MAX(column->name_width, column->cell_width), 1);
}

static size_t least_width(const TableColumn *column) {
    size_t shortened = MIN(whole_width(column), SHORTENED_WIDTH);
    return column->is_text ? shortened : MAX(shortened, column->cell_width);
}

// Takes as many columns as fit at their least width, and returns the room that is left.
static size_t choose_columns(TableLayout *layout, size_t room) {
    layout->shown = layout->count;
    size_t used = 0;
    for (size_t i = 0; i < layout->count; i++) {
        layout->columns[i].width = least_width(&layout->columns[i]);
        used += layout->columns[i].width + (i ? COLUMN_GAP : 0);
    }
    if (used > room && layout->count > 1)
        used += ELISION_WIDTH;
    while (used > room && layout->shown > 1)
        used -= layout->columns[--layout->shown].width + COLUMN_GAP;
    if (used <= room)
        return room - used;
    size_t *first = &layout->columns[0].width;
    *first -= MIN(used - room, *first - 1);
    return 0;
}

// Deals the spare room evenly to the columns that were shortened, and returns what is left.
static size_t widen_columns(TableLayout *layout, size_t spare) {
    for (size_t before = 0; spare != before;) {
        before = spare;
        for (TableColumn *column = layout->columns; column < layout->columns + layout->shown;
             column++)
            if (spare && column->width < whole_width(column)) {
                column->width++;
                spare--;
            }
    }
    return spare;
}

void table_fit(TableLayout *layout, size_t room, bool has_bars) {
    if (room == 0) {
        for (size_t i = 0; i < layout->count; i++)
            layout->columns[i].width = whole_width(&layout->columns[i]);
        layout->shown = layout->count;
        layout->bar_width = has_bars ? GREATEST_BAR : 0;
        return;
    }
    size_t spare = choose_columns(layout, room);
    has_bars = has_bars && layout->shown == layout->count && spare >= COLUMN_GAP + LEAST_BAR;
    spare = widen_columns(layout, spare - (has_bars ? COLUMN_GAP + LEAST_BAR : 0));
    layout->bar_width = has_bars ? MIN(LEAST_BAR + spare, GREATEST_BAR) : 0;
}
