// Writing delimited text.
#pragma once

#include "host/format/format.h"
#include "host/format/text/lines.h"

// How an output is spelled.
typedef struct CsvOutputDialect {
    char delimiter;
    bool crlf;
    bool header;
    bool decimal_comma;
} CsvOutputDialect;

typedef struct CsvQuoting {
    CsvOutputDialect dialect;
    bool spreadsheet;
    // Quote whatever a reader might take for a delimiter, and not only the dialect's own.
    bool any_delimiter;
} CsvQuoting;

// Cells that read back as the same values. It borrows `quoting`.
CellStyle csv_cell_style(const CsvQuoting *quoting);

MUST_USE Writer *csv_open_writer(Sink *sink, const WriteOptions *options, CsvOutputDialect dialect,
                                 Error *error);
