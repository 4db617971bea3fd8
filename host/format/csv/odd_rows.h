// Rows that the user should hear of: skipped empty ones, totals, and keys with stray spaces.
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
    Witness spaced_key; // the first
} OddRows;

// For each block, in any order and on any thread.
void odd_rows_track(OddRows *odd, uint64_t block, const Rows *rows);

// The same for a key file's column of text keys.
void odd_rows_track_keys(OddRows *odd, const Rows *rows, size_t column);

void note_spaced_key(const OddRows *odd, const char *input, const Notes *notes);
void note_empty_rows(const OddRows *odd, const char *input, const Notes *notes);

// Once every block has been tracked.
void note_totals(const OddRows *odd, const Column *columns, const char *input, const Notes *notes);
