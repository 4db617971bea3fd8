#include "host/format/text/bad_rows.h"

#include "host/format/text/type_mismatch.h"
#include "host/table/value_parse.h"

#include <stdlib.h>

static bool is_hex(Text text) {
    for (size_t at = 0; at < text.size; at++)
        TRY(hex_digit_value(text.data[at]) >= 0);
    return text.size % 2 == 0;
}

bool is_misfit(const TextColumn *column, ValueSyntax syntax, Text value) {
    Scalar scalar;
    if (column->type.kind == TYPE_BINARY)
        return !is_hex(value);
    return !column_parse(column, syntax, value, &scalar) &&
           !has_two_readings(column, syntax, value);
}

const char *misfit_cause(const TextColumn *column, Text value, Arena *arena, Error *error) {
    return arena_format(arena, error, "'%s' in column \"%s\" is not a valid %s",
                        excerpt(value).text, column->name, type_name(column->type).text);
}

static int compare_places(const void *a, const void *b) {
    const char *left = ((const BadRow *)a)->text.data, *right = ((const BadRow *)b)->text.data;
    return (left > right) - (left < right);
}

void number_bad_rows(BadRow *rows, size_t count, Passage passage) {
    if (count)
        qsort(rows, count, sizeof *rows, compare_places);
    for (size_t i = 0; i < count; i++) {
        rows[i].line = passage.first_line = passage_line(&passage, rows[i].text.data);
        passage.text.data = rows[i].text.data;
    }
}
