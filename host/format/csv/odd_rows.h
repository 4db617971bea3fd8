// Rows that the user should hear of: empty ones, totals, a repeated header, and doubtful keys.
#pragma once

#include "host/format/csv/column.h"

#include <pthread.h>

// A place is a block's number, then an offset in its passage.
typedef struct OddRows {
    pthread_mutex_t lock;
    uint64_t empty_line; // the first; 0 if there is none
    Uint128 empty_place;
    Uint128 last_place; // of a row that was kept
    Witness totals;     // that row's label, if it is one of totals
    size_t totals_column;
    uint64_t header_line;  // the first row that repeats the header; 0 if there is none
    Witness odd_key;       // the first
    const char *key_doubt; // what is odd about it
} OddRows;

// For each block, in any order and on any thread.
// A row that repeats `header` is looked for, unless that is NULL.
void odd_rows_track(OddRows *odd, uint64_t block, const Rows *rows, const Record *header);

// The same for a key file's column of text keys.
void odd_rows_track_keys(OddRows *odd, const Rows *rows, size_t column);

void note_repeated_header(const OddRows *odd, const Column *columns, const char *input,
                          const Notes *notes);
void note_odd_key(const OddRows *odd, const char *input, const Notes *notes);
void note_empty_rows(const OddRows *odd, const char *input, const Notes *notes);

// Once every block has been tracked.
void note_totals(const OddRows *odd, const Column *columns, const char *input, const Notes *notes);
