// Which fields are quoted, and how.
#include "host/format/csv/writer.h"

#include "host/format/csv/field.h"
#include "host/format/text/cell_search.h"
#include "host/format/text/forms.h"

ALWAYS_INLINE __m128i ends_field(__m128i bytes, const void *delimiter) {
    return bytes_equal(bytes, *(const char *)delimiter) | bytes_equal(bytes, '"') |
           bytes_equal(bytes, '\n') | bytes_equal(bytes, '\r');
}

ALWAYS_INLINE __m128i might_end_field(__m128i bytes, const void *delimiter) {
    return ends_field(bytes, delimiter) | bytes_equal(bytes, ',') | bytes_equal(bytes, ';') |
           bytes_equal(bytes, '\t') | bytes_equal(bytes, '|');
}

ALWAYS_INLINE bool is_exactly(Text cell, const char *word) {
    return (cell.size == strlen(word)) & (memcmp(cell.data, word, strlen(word)) == 0);
}

// Whether a reader would trim it, or take it for NULL or a byte order mark.
ALWAYS_INLINE bool changes_when_bare(Text cell) {
    return cell.size == 0 || is_space(cell.data[0]) || is_space(cell.data[cell.size - 1]) ||
           is_exactly(cell, "NA") || is_exactly(cell, "N/A") || is_exactly(cell, "NULL") ||
           is_exactly(cell, "\\N") || text_starts_with(cell, BYTE_ORDER_MARK);
}

static bool runs_as_formula(Text cell) {
    size_t at = 0;
    while (at < cell.size && cell.data[at] == ' ')
        at++;
    return at < cell.size && cell.data[at] && strchr("=+-@\t\r\n", cell.data[at]);
}

// An apostrophe first makes a spreadsheet keep the field as text.
static bool quote(Text *cell, bool apostrophe, Arena *arena, Error *error) {
    size_t size = cell->size + 2 + apostrophe;
    for (size_t i = 0; i < cell->size; i++)
        size += cell->data[i] == '"';
    char *out = arena_allocate(arena, size, 1, error);
    TRY(out);
    Text bare = *cell;
    *cell = (Text){out, size};
    *out++ = '"';
    *out = '\'';
    out += apostrophe;
    for (size_t i = 0; i < bare.size; i++) {
        out[0] = bare.data[i];
        out[1] = '"';
        out += 1 + (bare.data[i] == '"');
    }
    *out = '"';
    return true;
}

ALWAYS_INLINE bool quote_where(ByteTest *test, char delimiter, bool guard_formulas, Text *cells,
                               size_t count, Arena *arena, Error *error) {
    for (Text *cell = cells; cell < cells + count; cell++) {
        bool is_formula = guard_formulas && runs_as_formula(*cell);
        if (is_formula || changes_when_bare(*cell) ||
            cell_find(*cell, test, &delimiter) < cell->size)
            TRY(quote(cell, is_formula, arena, error));
    }
    return true;
}

bool csv_quote_if_split(const CsvQuoting *quoting, Text *cell, Arena *arena, Error *error) {
    const char *delimiter = &quoting->dialect.delimiter;
    size_t found = quoting->any_delimiter || quoting->spreadsheet
                       ? cell_find(*cell, might_end_field, delimiter)
                       : cell_find(*cell, ends_field, delimiter);
    bool has_blank_end = is_space(cell->data[0]) || is_space(cell->data[cell->size - 1]);
    return (found == cell->size && !has_blank_end) || quote(cell, false, arena, error);
}

static bool use_decimal_commas(Text *cells, size_t count, Arena *arena, Error *error) {
    for (Text *cell = cells; cell < cells + count; cell++) {
        const char *point = memchr(cell->data, '.', cell->size);
        if (!point)
            continue;
        char *copy = arena_copy(arena, *cell, error);
        TRY(copy);
        copy[point - cell->data] = ',';
        cell->data = copy;
    }
    return true;
}

static bool respell(const void *context, Type type, Text *cells, size_t count, Arena *arena,
                    Error *error) {
    const CsvQuoting *quoting = context;
    char delimiter = quoting->dialect.delimiter;
    bool commas = quoting->dialect.decimal_comma && takes_decimal_mark(type);
    if (commas)
        TRY(use_decimal_commas(cells, count, arena, error));
    if (type_domain(type) == DOMAIN_TEXT && (quoting->any_delimiter || quoting->spreadsheet))
        return quote_where(might_end_field, delimiter, quoting->spreadsheet, cells, count, arena,
                           error);
    // Only an unusual delimiter, such as a colon, can be part of a number or a time.
    if (type_domain(type) != DOMAIN_TEXT && strchr(commas ? ";\t|" : ",;\t|", delimiter))
        return true;
    return quote_where(ends_field, delimiter, false, cells, count, arena, error);
}

static bool respell_to_show_type(const void *context, Type type, Text *cells, size_t count,
                                 Arena *arena, Error *error) {
    return respell(context, type, cells, count, arena, error) &&
           forms_show_type(type, cells, count, arena, error);
}

CellStyle csv_cell_style(const CsvQuoting *quoting) {
    return (CellStyle){.null_text = "",
                       .respell = quoting->shows_types ? respell_to_show_type : respell,
                       .context = quoting};
}
