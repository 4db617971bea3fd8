#include "host/format/table/display.h"

#include <stdio.h>
#include <utf8proc.h>

#include "host/format/text/cell_search.h"

typedef struct Character {
    utf8proc_int32_t point; // negative for a byte that is not UTF-8
    size_t size;
} Character;

static Character character_at(Text text, size_t at) {
    const uint8_t *bytes = (const uint8_t *)text.data + at;
    utf8proc_int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate(bytes, (utf8proc_ssize_t)(text.size - at), &point);
    return size > 0 ? (Character){point, (size_t)size} : (Character){-1, 1};
}

static bool is_harmful(utf8proc_int32_t point) {
    const utf8proc_property_t *property = utf8proc_get_property(point);
    bool sets_direction =
        (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
    return sets_direction || property->category == UTF8PROC_CATEGORY_CC ||
           property->category == UTF8PROC_CATEGORY_ZL || property->category == UTF8PROC_CATEGORY_ZP;
}

// No escape takes more than this for each byte that it stands for.
enum { ESCAPE_GROWTH = 4 };

static char *print_character(char *out, const char *bytes, Character character) {
    switch (character.point) {
    case '\n': return stpcpy(out, "\\n");
    case '\r': return stpcpy(out, "\\r");
    case '\t': return stpcpy(out, "\\t");
    default: break;
    }
    if (character.point >= 0 && !is_harmful(character.point))
        return mempcpy(out, bytes, character.size);
    if (character.size == 1)
        return out + sprintf(out, "\\x%02x", (uint8_t)bytes[0]);
    return out + sprintf(out, "\\u%04x", (uint16_t)character.point);
}

static bool make_harmless(Text *cell, Arena *arena, Error *error) {
    char *start = arena_allocate(arena, cell->size + 1, ESCAPE_GROWTH, error);
    TRY(start);
    char *out = start;
    for (size_t at = 0; at < cell->size;) {
        Character character = character_at(*cell, at);
        out = print_character(out, cell->data + at, character);
        at += character.size;
    }
    *cell = (Text){start, (size_t)(out - start)};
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

Fitted display_fit(Text cell, size_t limit) {
    size_t ascii = cell_find(cell, is_not_printable_ascii, NULL);
    Fitted fitted = {{cell.data, MIN(ascii, limit)}, MIN(ascii, limit)};
    while (fitted.text.size < cell.size) {
        Character character = character_at(cell, fitted.text.size);
        size_t width = (size_t)utf8proc_charwidth(character.point);
        if (width > limit - fitted.width)
            break;
        fitted.text.size += character.size;
        fitted.width += width;
    }
    return fitted;
}
