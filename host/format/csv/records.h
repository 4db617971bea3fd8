// Whole lines of text, cut into records: rows of any width, comments and empty lines.
#pragma once

#include "host/format/csv/field.h"

// The last lines of whole rows, if they hold delimiters and nothing else but spaces.
Text empty_last_rows(Text rows, CsvSyntax syntax);

// Moves its last `rows` rows from its text to its footer. Empty lines and comments are no rows.
MUST_USE bool passage_cut_footer(Passage *passage, CsvSyntax syntax, uint64_t rows, Arena *arena,
                                 Error *error);

// The errors for a row that starts a passage and does not end.
bool fail_unclosed_quote(uint64_t line, Error *error);
bool fail_long_row(uint64_t line, Error *error);

// One row of any width.
typedef struct CsvRecord {
    const char *text; // what the offsets count from
    uint32_t start;
    const uint32_t *ends; // the separator after each field
    size_t width;
} CsvRecord;

// From `start` to a separator, without the CR of a CRLF.
static inline Text field_between(const char *text, uint32_t start, uint32_t end) {
    return (Text){text + start, end - start - (end > start && text[end - 1] == '\r')};
}

static inline Text record_field(const CsvRecord *record, size_t column) {
    uint32_t start = column ? record->ends[column - 1] + 1 : record->start;
    return field_between(record->text, start, record->ends[column]);
}

// Without its line end.
static inline Text record_line(const CsvRecord *record) {
    return field_between(record->text, record->start, record->ends[record->width - 1]);
}

// Where the next record starts.
static inline size_t record_end(const CsvRecord *record) {
    return record->ends[record->width - 1] + 1;
}

// The number of fields up to the last that holds more than spaces: 0 for an empty row.
size_t record_reach(const CsvRecord *record);

// Goes through the rows of a passage, and stops before one that does not end.
typedef struct RecordCursor {
    const char *text;
    char delimiter;
    uint32_t *ends;
    uint64_t *quoted_lines; // as scan_fields sets them
    FieldCount count;
    size_t next_field;
    uint32_t next_start;
} RecordCursor;

MUST_USE bool records_open(const Passage *passage, CsvSyntax syntax, Arena *arena,
                           RecordCursor *cursor, Error *error);
bool records_next(RecordCursor *cursor, CsvRecord *record);
