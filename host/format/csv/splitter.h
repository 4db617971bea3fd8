// Where the rows of delimited text end.
#pragma once

#include "host/format/csv/records.h"
#include "host/format/text/line_splitter.h"

typedef struct CsvSplitter {
    LineSplitter lines;
    CsvSyntax syntax;
    uint64_t footer;       // for --footer: this many rows are held back, as they may be the last
    bool holds_empty_rows; // likewise, as those are left out at the end of the input
} CsvSplitter;

// Gives the rows that end in this block, which has been read. It takes the block's turn.
MUST_USE bool csv_split_block(CsvSplitter *splitter, const TextBlock *block, Arena *arena,
                              Passage *passage, Error *error);
