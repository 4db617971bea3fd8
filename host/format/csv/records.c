#include "host/format/csv/records.h"

#include <inttypes.h>

bool fail_unclosed_quote(uint64_t line, Error *error) {
    return FAIL_WITH_FLAG(
        error,
        "line %" PRIu64 ": a quote opens a field and is never closed; close it, or pass "
        "--quote none if quotes are data, or --escape '\\' if a backslash escapes them",
        line);
}

bool fail_long_row(uint64_t line, Error *error) {
    return FAIL_WITH_FLAG(error,
                          "line %" PRIu64
                          ": the row is longer than the limit of %zu MiB; look for a quote "
                          "that is never closed, or pass --quote none",
                          line, ROW_MAX_BYTES / MIB);
}

size_t record_reach(const CsvRecord *record) {
    size_t reach = record->width;
    while (reach > 0 && trim_spaces(record_field(record, reach - 1)).size == 0)
        reach--;
    return reach;
}

bool records_open(const Passage *passage, CsvSyntax syntax, Arena *arena, RecordCursor *cursor,
                  Error *error) {
    *cursor = (RecordCursor){.text = passage->text.data, .delimiter = syntax.delimiter};
    TRY(cursor->ends = ARENA_ARRAY(arena, uint32_t, passage->separators + FIELD_ENDS_SLACK, error));
    TRY(cursor->quoted_lines = ARENA_ARRAY(arena, uint64_t, passage->text.size / 64 + 1, error));
    cursor->count = scan_fields(passage->text, syntax, cursor->ends, cursor->quoted_lines);
    assert(cursor->count.fields <= passage->separators);
    return true;
}

bool records_next(RecordCursor *cursor, CsvRecord *record) {
    size_t last = cursor->next_field;
    while (last < cursor->count.fields && cursor->text[cursor->ends[last]] == cursor->delimiter)
        last++;
    if (last == cursor->count.fields)
        return false;
    *record = (CsvRecord){cursor->text, cursor->next_start, cursor->ends + cursor->next_field,
                          last + 1 - cursor->next_field};
    cursor->next_field = last + 1;
    cursor->next_start = cursor->ends[last] + 1;
    return true;
}

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

Text empty_last_rows(Text rows, CsvSyntax syntax) {
    const char *end = rows.data + rows.size, *start = end;
    while (start > rows.data && (is_line_end(start[-1]) || start[-1] == syntax.delimiter ||
                                 start[-1] == ' ' || start[-1] == '\t'))
        start--;
    if (start > rows.data) {
        // The rest of the last line that has a value is passed over.
        if (start < end && start[-1] == syntax.escape)
            start += 1 + (end - start > 1 && start[0] == '\r' && start[1] == '\n');
        while (start < end && !is_line_end(*start))
            start++;
        while (start < end && is_line_end(*start))
            start++;
    }
    Text last = {start, (size_t)(end - start)};
    return text_holds(last, syntax.delimiter) ? last : (Text){end, 0};
}

bool passage_cut_footer(Passage *passage, CsvSyntax syntax, uint64_t rows, Arena *arena,
                        Error *error) {
    ArenaMark mark = arena_mark(arena);
    RecordCursor cursor;
    TRY(records_open(passage, syntax, arena, &cursor, error));
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, cursor.count.rows, error);
    TRY(starts);
    size_t count = 0;
    for (CsvRecord record; records_next(&cursor, &record);)
        if (record_reach(&record) && record.text[record.start] != syntax.comment)
            starts[count++] = record.start;
    // A quote that is never closed would hide any number of rows in the footer, and is reported.
    if (count && !cursor.count.ends_quoted) {
        passage->footer_size = passage->text.size - starts[count - MIN(count, rows)];
        passage->text.size -= passage->footer_size;
    }
    arena_rewind(arena, mark);
    return true;
}
