#include "host/format/csv/bad_rows.h"

#include "host/format/csv/load.h"
#include "host/format/text/type_mismatch.h"
#include "host/table/value_parse.h"

#include <stdlib.h>

// Tries to load the whole column, which nearly always works and is far faster than testing each
// value.
static bool loads_whole(const Rows *rows, const TextColumn *column, size_t position,
                        const Dialect *dialect, Arena *arena) {
    ArenaMark mark = arena_mark(arena);
    ColumnLoad load = {rows, dialect, column, position, {.count = rows->count}};
    Vector vector;
    Error ignored;
    bool loads = load_column(&load, arena, &vector, &ignored);
    arena_rewind(arena, mark);
    return loads;
}

static bool is_hex(Text text) {
    for (size_t at = 0; at < text.size; at++)
        TRY(hex_digit_value(text.data[at]) >= 0);
    return text.size % 2 == 0;
}

// A value with two readings is not bad: it stays, and is an error if it is used.
static bool is_bad(const TextColumn *column, const Dialect *dialect, Text field, Text *value) {
    Scalar scalar;
    TRY(field_value(dialect, field, value));
    if (column->type.kind == TYPE_BINARY)
        return !is_hex(*value);
    return !column_parse(column, value_syntax(dialect), *value, &scalar) &&
           !has_two_readings(column, value_syntax(dialect), *value);
}

static bool drop_mismatches(Rows *rows, const TextColumn *column, size_t position,
                            const Dialect *dialect, Arena *arena, Error *error) {
    uint32_t kept = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        CsvRecord record = rows_record(rows, row);
        Text value;
        if (is_bad(column, dialect, record_field(&record, position), &value)) {
            const char *cause =
                arena_format(arena, error, "'%s' in column \"%s\" is not a valid %s",
                             excerpt(value).text, column->name, type_name(column->type).text);
            record.width = rows->stride;
            TRY(rows_add_bad(rows, record_line(&record), cause, arena, error));
            continue;
        }
        memmove(rows->ends + kept * rows->stride, record.ends, rows->stride * sizeof *rows->ends);
        rows->starts[kept++] = record.start;
    }
    rows->count = kept;
    return true;
}

static int compare_places(const void *a, const void *b) {
    const char *left = ((const BadRow *)a)->text.data, *right = ((const BadRow *)b)->text.data;
    return (left > right) - (left < right);
}

bool set_bad_rows_aside(Rows *rows, const TextColumn *columns, const Dialect *dialect, Arena *arena,
                        Error *error) {
    for (size_t i = 0; i < rows->width && rows->count; i++)
        if (columns[i].is_declared && columns[i].type.kind != TYPE_STRING &&
            !loads_whole(rows, &columns[i], i, dialect, arena))
            TRY(drop_mismatches(rows, &columns[i], i, dialect, arena, error));
    if (rows->bad_count)
        qsort(rows->bad, rows->bad_count, sizeof *rows->bad, compare_places);
    Passage rest = rows->passage;
    for (BadRow *bad = rows->bad; bad != rows->bad + rows->bad_count; bad++) {
        bad->line = rest.first_line = passage_line(&rest, bad->text.data);
        rest.text.data = bad->text.data;
    }
    return true;
}
