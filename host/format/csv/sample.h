// The first records of some text, from which its layout is worked out.
#pragma once

#include "host/format/csv/records.h"

enum { SAMPLE_ROWS = 64 };

// Those that are neither empty nor comments, as one syntax cuts them.
typedef struct CsvSample {
    CsvSyntax syntax;
    size_t count;
    CsvRecord rows[SAMPLE_ROWS];
    // What sample_find_table adds:
    size_t header;       // the row that starts the table
    size_t width;        // of the table
    size_t spare_fields; // empty ones after each row
    bool has_row_names;  // the header lacks a name for the first column, as R writes it
    size_t agreeing;     // the rows from the header on that fit
} CsvSample;

MUST_USE bool sample_take(Text text, CsvSyntax syntax, uint64_t footer, Arena *arena,
                          CsvSample *sample, Error *error);

void sample_find_table(CsvSample *sample, const ReadOptions *options);

static inline Text sample_cell(const CsvSample *sample, size_t row, size_t column) {
    return field_trimmed(sample->syntax, record_field(&sample->rows[row], column));
}

// Whether a cell of the row is one of a key file's key_names.
bool sample_names_key(const CsvSample *sample, size_t row, const ReadOptions *options);

static inline bool is_value(Text text) {
    return cell_kind(text) >= CELL_NUMBER;
}

bool is_year(Text text);
