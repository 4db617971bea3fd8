#include "host/format/csv/bad_rows.h"

#include "host/format/csv/load.h"
#include "host/format/text/bad_rows.h"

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

static bool drop_mismatches(Rows *rows, const TextColumn *column, size_t position,
                            const Dialect *dialect, Arena *arena, Error *error) {
    uint32_t kept = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        CsvRecord record = rows_record(rows, row);
        Text value;
        if (field_value(dialect, record_field(&record, position), &value) &&
            is_misfit(column, value_syntax(dialect), value)) {
            const char *cause = misfit_cause(column, value, arena, error);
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

bool set_bad_rows_aside(Rows *rows, const TextColumn *columns, const Dialect *dialect, Arena *arena,
                        Error *error) {
    for (size_t i = 0; i < rows->width && rows->count; i++)
        if (columns[i].is_declared && columns[i].type.kind != TYPE_STRING &&
            !loads_whole(rows, &columns[i], i, dialect, arena))
            TRY(drop_mismatches(rows, &columns[i], i, dialect, arena, error));
    number_bad_rows(rows->bad, rows->bad_count, rows->passage);
    return true;
}
