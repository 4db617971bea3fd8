// What only several blocks together can tell: which skipped line came first, and whether the last
// row holds totals.
#pragma once

#include "host/format/csv/rows.h"

#include <pthread.h>

// A place is a block's number in the high half, and an offset in its passage in the low half.
typedef struct OddRows {
    pthread_mutex_t lock;
    pthread_cond_t tracked;
    uint64_t block_count;                  // that have been tracked or given up
    uint64_t skipped_lines[SKIPPED_KINDS]; // the first of each kind; 0 if there is none
    Uint128 last_place;                    // of a row that was kept
    ExampleValue totals;                   // the label of a row of totals at or just before that
    uint32_t totals_rows;                  // from that one to the end
    bool totals_are_a_group;               // some early row has such a label too
} OddRows;

// For each block, in any order and on any thread. `rows` is NULL for one that failed.
void odd_rows_track(OddRows *odd, uint64_t block, const Rows *rows, const Dialect *dialect);

// Before any block: looks at the input's first rows.
void odd_rows_preview(OddRows *odd, const Rows *rows, const Dialect *dialect);

// For the last block, once it is tracked. Waits for the others, and fails at a row of totals.
MUST_USE bool odd_rows_check_end(OddRows *odd, uint64_t block, Error *error);

void note_skipped_rows(const OddRows *odd, const char *input, const Notes *notes);
