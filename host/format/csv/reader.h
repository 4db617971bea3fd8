// Reads delimited text. A part is the rows that end in one block of the input.
#pragma once

#include "host/format/csv/gaps.h"
#include "host/format/csv/odd_rows.h"
#include "host/format/csv/prefix.h"
#include "host/format/csv/splitter.h"

typedef struct CsvReader {
    Reader base;
    const ReadOptions *options;
    Arena arena;
    TextInput input;
    Prefix prefix;
    Dialect dialect;
    Zones zones;
    TextColumn *columns; // as many as the schema has
    const TextColumn
        *declared_columns; // for --bad-rows: `columns`, or in a full scan the first reader's
    bool *loaded;          // which columns have been loaded; set atomically
    CsvSplitter splitter;
    uint64_t next_block;
    bool has_ended;
    OddRows odd_rows;
    Gaps gaps; // for TEXT_REWRITTEN
} CsvReader;

// The first finds the delimiter, and the second expects a tab, unless the options name one.
Reader *csv_open_reader(Source *source, const ReadOptions *options, Error *error);
Reader *tsv_open_reader(Source *source, const ReadOptions *options, Error *error);

// A reader whose columns have names, but no types yet.
MUST_USE CsvReader *csv_open_untyped(Source *source, const Format *format,
                                     const ReadOptions *options, Error *error);

// As rows_split, but under --bad-rows without the rows that do not fit a --type.
MUST_USE bool csv_split_rows(const CsvReader *reader, const Passage *passage, Arena *arena,
                             Rows *rows, Error *error);

// NULL if `reader` is NULL, or of another format.
const CsvReader *as_csv_reader(const Reader *reader);

// Of an open part.
const Rows *csv_part_rows(const Part *part);
uint64_t csv_part_block(const Part *part);
