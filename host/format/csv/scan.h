// Finds where fields and lines end, 64 bytes at a time. Text must have MEMORY_SLACK after it.
//
// A line ends at LF, or at a CR that no LF follows, so the CR of a CRLF stays on the last field.
// A quote opens a field only at its start, or after spaces there; anywhere else it is data.
#pragma once

#include "host/format/csv/syntax.h"
#include "host/format/text/passage.h"

// After a line end, text is either at the start of a row or inside quotes. A survey follows both
// cases, so that a block can be surveyed before the one ahead of it has said which holds.
typedef struct Survey {
    size_t lines;
    size_t separators; // delimiters and line ends, quoted or not
    struct {
        size_t rows_size; // the bytes up to the end of the last whole row
        bool ends_quoted;
    } if_quoted[2];
} Survey;

typedef struct FieldCount {
    size_t fields;
    size_t rows;
    size_t first_quoted_word; // `quoted_lines` is set from this word on
    bool ends_quoted;
    bool has_quotes;
    bool has_returns;
    bool has_loose_quotes; // some field goes on after its closing quote
    bool is_ascii;
} FieldCount;

// scan_fields may write this many offsets more than there are separators.
enum { FIELD_ENDS_SLACK = 16 };

Survey scan_survey(Text text, CsvSyntax syntax);

// Writes the offset of the separator after each field, and a bitmap of the line ends in quotes. The
// text starts at a row. A comment line is one field.
FieldCount scan_fields(Text text, CsvSyntax syntax, uint32_t *ends, uint64_t *quoted_lines);

// The first two know nothing of escapes and comments.
typedef struct ScanKernels {
    Survey (*survey)(Text text, CsvSyntax syntax);
    FieldCount (*find_fields)(Text text, CsvSyntax syntax, uint32_t *ends, uint64_t *quoted_lines);
} ScanKernels;

ISA_DECLARE(ScanKernels, scan_kernels)
