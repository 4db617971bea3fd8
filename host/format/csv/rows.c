#include "host/format/csv/rows.h"

#include <inttypes.h>

uint64_t passage_line(const Passage *passage, const char *byte) {
    Text before = {passage->text.data, (size_t)(byte - passage->text.data)};
    if (before.size && byte[-1] == '\r' && byte[0] == '\n')
        before.size--;
    return passage->first_line + scan_kernels()->survey(before, '\n').lines;
}

bool fail_unclosed_quote(uint64_t line, Error *error) {
    return FAIL(error,
                "line %" PRIu64 ": a quote opens a field and is never closed; close it, or put "
                "the field in quotes and double the quotes inside it",
                line);
}

bool fail_long_row(uint64_t line, Error *error) {
    return FAIL(error,
                "line %" PRIu64 ": the row is longer than the limit of %zu MiB; look for a quote "
                "that is never closed",
                line, ROW_MAX_BYTES / MIB);
}

bool passage_check_utf8(const Passage *passage, Error *error) {
    size_t at = scan_kernels()->find_invalid_utf8(passage->text);
    return at == passage->text.size ||
           FAIL(error,
                "line %" PRIu64 " is not valid UTF-8; name the text's encoding with --encoding, "
                "as in --encoding windows-1252",
                passage_line(passage, passage->text.data + at));
}

size_t record_reach(const Record *record) {
    size_t reach = record->width;
    while (reach > 0 && trim_spaces(record_field(record, reach - 1)).size == 0)
        reach--;
    return reach;
}

bool records_open(const Passage *passage, char delimiter, Arena *arena, RecordCursor *cursor,
                  Error *error) {
    *cursor = (RecordCursor){.text = passage->text.data, .delimiter = delimiter};
    TRY(cursor->ends = ARENA_ARRAY(arena, uint32_t, passage->separators + FIELD_ENDS_SLACK, error));
    cursor->count = scan_kernels()->find_fields(passage->text, delimiter, cursor->ends);
    return true;
}

bool records_next(RecordCursor *cursor, Record *record) {
    size_t last = cursor->next_field;
    while (last < cursor->count.fields && cursor->text[cursor->ends[last]] == cursor->delimiter)
        last++;
    if (last == cursor->count.fields)
        return false;
    *record = (Record){cursor->text, cursor->next_start, cursor->ends + cursor->next_field,
                       last + 1 - cursor->next_field};
    cursor->next_field = last + 1;
    cursor->next_start = cursor->ends[last] + 1;
    return true;
}

// `"Big" Al` is taken as it stands. But if such a field holds a line end, its first quote was
// never meant to open one, and has swallowed rows.
static bool check_loose_quotes(const Passage *passage, const RecordCursor *cursor, Error *error) {
    uint32_t start = 0;
    for (size_t i = 0; i < cursor->count.fields; start = cursor->ends[i++] + 1) {
        Text field = trim_spaces(field_between(cursor->text, start, cursor->ends[i]));
        if (field.size && field.data[0] == '"' && !field_content(field).was_quoted &&
            (text_holds(field, '\n') || text_holds(field, '\r')))
            return fail_unclosed_quote(passage_line(passage, field.data), error);
    }
    return true;
}

static bool check_text(const Passage *passage, const RecordCursor *cursor, Error *error) {
    const FieldCount *count = &cursor->count;
    TRY(count->is_ascii || passage_check_utf8(passage, error));
    TRY(!count->has_loose_quotes || check_loose_quotes(passage, cursor, error));
    if (!count->ends_quoted)
        return true;
    uint32_t start = count->fields ? cursor->ends[count->fields - 1] + 1 : 0;
    return fail_unclosed_quote(passage_line(passage, cursor->text + start), error);
}

// Succeeds in the usual case, where every line is a row of the right width, and no field moves.
static bool take_regular_rows(const RecordCursor *cursor, Rows *rows) {
    if (cursor->count.fields != cursor->count.rows * rows->width)
        return false;
    const char *text = cursor->text;
    const char delimiter = cursor->delimiter;
    const uint32_t count = (uint32_t)cursor->count.rows;
    const uint32_t *last_end = rows->ends + rows->width - 1;
    uint32_t start = 0;
    for (uint32_t row = 0; row < count; row++, last_end += rows->width) {
        rows->starts[row] = start;
        if (text[*last_end] == delimiter)
            return false;
        if ((unsigned char)text[start] <= ' ' || text[start] == delimiter) {
            Record record = rows_record(rows, row);
            if (record_reach(&record) == 0)
                return false;
        }
        start = *last_end + 1;
    }
    rows->count = count;
    return true;
}

static bool fail_width(const Rows *rows, const Dialect *dialect, const Record *record,
                       Error *error) {
    Text line = field_between(record->text, record->start, record->ends[record->width - 1]);
    return FAIL(error,
                "line %" PRIu64 " has %zu field%s, but the %s has %zu: '%s'; %s, or use "
                "--delimiter or --skip if the table was misread",
                passage_line(&rows->passage, line.data), record->width,
                record->width == 1 ? "" : "s", dialect->has_header ? "header" : "first row",
                rows->width, excerpt(line).text,
                record->width > rows->width ? "put quotes around a field that holds the delimiter"
                                            : "complete or remove the line");
}

static bool take_rows_one_by_one(RecordCursor *cursor, const Dialect *dialect, Rows *rows,
                                 Error *error) {
    for (Record record; records_next(cursor, &record);) {
        bool has_width = record.width == rows->width;
        if (record_reach(&record) == 0 && !(has_width && dialect->options->keep_empty_rows)) {
            if (has_width && !rows->first_empty)
                rows->first_empty = record.text + record.start;
            continue;
        }
        TRY(has_width || fail_width(rows, dialect, &record, error));
        memmove(rows->ends + rows->count * rows->width, record.ends,
                rows->width * sizeof *rows->ends);
        rows->starts[rows->count++] = record.start;
    }
    return true;
}

bool rows_split(const Passage *passage, const Dialect *dialect, size_t width, Arena *arena,
                Rows *rows, Error *error) {
    RecordCursor cursor;
    TRY(records_open(passage, dialect->delimiter, arena, &cursor, error));
    TRY(check_text(passage, &cursor, error));
    *rows = (Rows){.passage = *passage,
                   .width = width,
                   .ends = cursor.ends,
                   .has_quotes = cursor.count.has_quotes,
                   .has_returns = cursor.count.has_returns};
    TRY(rows->starts = ARENA_ARRAY(arena, uint32_t, cursor.count.rows, error));
    return take_regular_rows(&cursor, rows) || take_rows_one_by_one(&cursor, dialect, rows, error);
}
