#include "host/format/table/display.h"

#include "host/base/harmless.h"
#include "host/format/text/cell_search.h"

static bool make_harmless(Text *cell, Arena *arena, Error *error) {
    char *start = arena_allocate(arena, cell->size + 1, ESCAPE_GROWTH, error);
    TRY(start);
    *cell = (Text){start, (size_t)(print_harmless(start, *cell) - start)};
    return true;
}

// Bytes above 127 are negative here.
ALWAYS_INLINE __m128i is_not_printable_ascii(__m128i bytes, const void *unused) {
    (void)unused;
    return _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) | bytes_equal(bytes, 127);
}

static bool respell(const void *unused, Type type, Text *cells, size_t count, Arena *arena,
                    Error *error) {
    static const char quoted_null[sizeof DISPLAY_NULL + 2 + CELL_SLACK] = "\"" DISPLAY_NULL "\"";
    (void)unused;
    if (type.kind != TYPE_STRING)
        return true;
    for (Text *cell = cells; cell < cells + count; cell++) {
        if (text_compare(*cell, text_of(DISPLAY_NULL)) == 0)
            *cell = text_of(quoted_null);
        else if (cell_find(*cell, is_not_printable_ascii, NULL) < cell->size)
            TRY(make_harmless(cell, arena, error));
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
