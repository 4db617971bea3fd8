// Whole lines of text, cut into rows and fields.
#pragma once

#include "host/format/csv/field.h"
#include "host/format/csv/scan.h"

// Without a limit, one unclosed quote would draw the rest of the input into memory.
#define ROW_MAX_BYTES (128 * MIB)

// Some text that starts at a row.
typedef struct Passage {
    Text text;
    uint64_t first_line;
    size_t separators; // at least as many as it has
} Passage;

// The number of the line that holds this byte.
uint64_t passage_line(const Passage *passage, const char *byte);

// The errors for a row that starts a passage and does not end.
bool fail_unclosed_quote(uint64_t line, Error *error);
bool fail_long_row(uint64_t line, Error *error);

MUST_USE bool passage_check_utf8(const Passage *passage, Error *error);

// One row of any width.
typedef struct Record {
    const char *text; // what the offsets count from
    uint32_t start;
    const uint32_t *ends; // the separator after each field
    size_t width;
} Record;

// From `start` to a separator, without the CR of a CRLF.
static inline Text field_between(const char *text, uint32_t start, uint32_t end) {
    return (Text){text + start, end - start - (end > start && text[end - 1] == '\r')};
}

static inline Text record_field(const Record *record, size_t column) {
    uint32_t start = column ? record->ends[column - 1] + 1 : record->start;
    return field_between(record->text, start, record->ends[column]);
}

// The number of fields up to the last that holds more than spaces: 0 for an empty row.
size_t record_reach(const Record *record);

// Goes through the rows of a passage, and stops before one that does not end.
typedef struct RecordCursor {
    const char *text;
    char delimiter;
    uint32_t *ends;
    FieldCount count;
    size_t next_field;
    uint32_t next_start;
} RecordCursor;

MUST_USE bool records_open(const Passage *passage, char delimiter, Arena *arena,
                           RecordCursor *cursor, Error *error);
bool records_next(RecordCursor *cursor, Record *record);

// The rows of a table, all of one width.
typedef struct Rows {
    Passage passage;
    uint32_t count;
    size_t width;
    uint32_t *starts;
    uint32_t *ends; // `width` for each row
    bool has_quotes;
    bool has_returns;
    const char *first_empty; // the first empty row of full width that was left out, or NULL
} Rows;

// The passage must end with a line. Empty rows are left out, and any other fault is an error.
MUST_USE bool rows_split(const Passage *passage, const Dialect *dialect, size_t width, Arena *arena,
                         Rows *rows, Error *error);

static inline Record rows_record(const Rows *rows, uint32_t row) {
    return (Record){rows->passage.text.data, rows->starts[row], rows->ends + row * rows->width,
                    rows->width};
}

static inline Text rows_field(const Rows *rows, uint32_t row, size_t column) {
    Record record = rows_record(rows, row);
    return record_field(&record, column);
}

// What rows_field works out for each field, worked out once for a column.
typedef struct FieldColumn {
    const char *text;
    const uint32_t *starts; // each is `gap` before its field
    size_t start_stride;
    uint32_t gap;
    const uint32_t *ends;
    size_t end_stride;
    bool may_end_with_return;
} FieldColumn;

static inline FieldColumn rows_column(const Rows *rows, size_t column) {
    return (FieldColumn){.text = rows->passage.text.data,
                         .starts = column ? rows->ends + column - 1 : rows->starts,
                         .start_stride = column ? rows->width : 1,
                         .gap = column > 0,
                         .ends = rows->ends + column,
                         .end_stride = rows->width,
                         .may_end_with_return = rows->has_returns && column + 1 == rows->width};
}

static inline Text column_field(const FieldColumn *column, size_t row) {
    uint32_t start = column->starts[row * column->start_stride] + column->gap;
    uint32_t end = column->ends[row * column->end_stride];
    return column->may_end_with_return ? field_between(column->text, start, end)
                                       : (Text){column->text + start, end - start};
}
