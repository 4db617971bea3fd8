// Reads delimited text. A part is the rows that end in one block of the input.
#pragma once

#include "host/format/csv/column.h"
#include "host/format/csv/prefix.h"
#include "host/format/csv/relay.h"

// Where empty rows were left out. A place is a block's number, then an offset in its passage.
typedef struct EmptyRows {
    pthread_mutex_t lock;
    uint64_t first_line; // 0 if there is none
    Uint128 first_place;
    Uint128 last_row_place; // of a row that was kept
} EmptyRows;

typedef struct CsvReader {
    Reader base;
    const ReadOptions *options;
    Arena arena;
    TextInput input;
    Prefix prefix;
    Dialect dialect;
    Column *columns; // as many as the schema has
    Relay relay;
    uint64_t next_block;
    bool has_ended;
    EmptyRows empty_rows;
} CsvReader;

// The first finds the delimiter, and the second takes a tab, unless the options name one.
Reader *csv_open_reader(Source *source, const ReadOptions *options, Error *error);
Reader *tsv_open_reader(Source *source, const ReadOptions *options, Error *error);

// A reader whose columns have names, but no types yet.
MUST_USE CsvReader *csv_open_untyped(Source *source, const Format *format,
                                     const ReadOptions *options, Error *error);

// NULL if `reader` is NULL, or of another format.
const CsvReader *as_csv_reader(const Reader *reader);

// Of an open part.
const Rows *csv_part_rows(const Part *part);
