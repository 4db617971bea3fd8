// Writing delimited text.
#pragma once

#include "host/format/format.h"
#include "host/format/text/lines.h"

// How an output is spelled.
typedef struct CsvOutputDialect {
    char delimiter;
    const char *line_end;
    bool header;
    bool decimal_comma;
    bool is_inherited; // from the first input
} CsvOutputDialect;

typedef struct CsvQuoting {
    CsvOutputDialect dialect;
    bool spreadsheet;
    // Quote whatever a reader might take for a delimiter, and not only the dialect's own.
    bool any_delimiter;
    bool shows_types;
} CsvQuoting;

// Cells that read back as the same values. It borrows `quoting`.
CellStyle csv_cell_style(const CsvQuoting *quoting);

// Quotes a bare field, which is not empty, if it would otherwise be split or might be trimmed.
MUST_USE bool csv_quote_if_split(const CsvQuoting *quoting, Text *cell, Arena *arena, Error *error);

typedef struct CsvWriter {
    Writer base;
    const WriteOptions *options;
    Arena arena;
    CsvQuoting quoting;
    LineLayout layout;
    size_t marked_column;
} CsvWriter;

// Puts `""` in each row of NULLs, which readers would skip if it were empty.
void csv_mark_empty_rows(const CsvWriter *writer, const CellBatch *batch);

MUST_USE Writer *csv_open_writer(Sink *sink, const WriteOptions *options, CsvOutputDialect dialect,
                                 Error *error);
