#include "host/format/table/display.h"

#include "host/base/escape.h"
#include "host/format/text/cell_search.h"
#include "host/table/value_parse.h"
#include "host/table/value_print.h"

static bool escape_cell(Text *cell, Arena *arena, Error *error) {
    char *start = arena_allocate(arena, cell->size + 1, ESCAPE_GROWTH, error);
    TRY(start);
    *cell = (Text){start, (size_t)(print_escaped(start, *cell) - start)};
    return true;
}

// Bytes above 127 are negative here.
ALWAYS_INLINE __m128i is_not_printable_ascii(__m128i bytes, const void *unused) {
    (void)unused;
    return _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) | bytes_equal(bytes, 127);
}

// A cell stays in UTC if its zone would move it past what the type can count.
static bool show_in_zone(const Zone *zone, Type type, Text *cell, Arena *arena, Error *error) {
    Scalar instant;
    if (!parse_value(type, *cell, &instant))
        return true;
    Int128 wall = shifts_apply(&zone->to_wall, instant.integer, type.scale);
    if (wall != (int64_t)wall)
        return true;
    int64_t offset = (int64_t)((wall - instant.integer) / power_of_ten(type.scale));
    char *start = arena_allocate(arena, 2, VALUE_TEXT_MAX, error);
    TRY(start);
    char *end = print_timestamp(start, (int64_t)wall, type.scale, false);
    *end++ = offset < 0 ? '-' : '+';
    end = print_time(end, offset < 0 ? -offset : offset, 0) - (offset % 60 ? 0 : strlen(":00"));
    *cell = (Text){start, (size_t)(end - start)};
    return true;
}

static bool respell(const void *zones, Type type, Text *cells, size_t count, Arena *arena,
                    Error *error) {
    static const char quoted_null[sizeof DISPLAY_NULL + 2 + CELL_SLACK] = "\"" DISPLAY_NULL "\"";
    const Zone *zone =
        zones && type.kind == TYPE_TIMESTAMP && type.label ? zones_loaded(zones, type.label) : NULL;
    for (size_t i = 0; zone && !shifts_are_none(&zone->to_wall) && i < count; i++)
        TRY(show_in_zone(zone, type, &cells[i], arena, error));
    if (type.kind != TYPE_STRING && type.kind != TYPE_OPAQUE)
        return true;
    for (Text *cell = cells; cell < cells + count; cell++) {
        if (text_compare(*cell, text_of(DISPLAY_NULL)) == 0)
            *cell = text_of(quoted_null);
        else if (cell_find(*cell, is_not_printable_ascii, NULL) < cell->size)
            TRY(escape_cell(cell, arena, error));
    }
    return true;
}

const CellStyle display_style = {.null_text = DISPLAY_NULL, .respell = respell};

bool display_is_ascii(Text cell) {
    return cell_find(cell, is_not_printable_ascii, NULL) == cell.size;
}

Fitted display_fit(Text cell, size_t limit) {
    size_t ascii = MIN(cell_find(cell, is_not_printable_ascii, NULL), limit);
    if (ascii == cell.size)
        return (Fitted){cell, ascii};
    Fitted rest = fit_width((Text){cell.data + ascii, cell.size - ascii}, limit - ascii);
    return (Fitted){{cell.data, ascii + rest.text.size}, ascii + rest.width};
}
