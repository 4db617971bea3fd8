// Loads a key file's parts for a lookup that has a `test`, or whose `demand` leaves rows out.
#pragma once

#include "host/dataset/read_all.h"
#include "host/lookup/lookup.h"

// A chunk has the `kept` columns; then, if there is a test, the rows' verdicts; and then, if rows
// may be left out, their numbers in the file as uint32.
typedef struct KeyRows {
    const Lookup *lookup;
    Backend *cpu;
    const size_t *kept; // ascending
    size_t kept_count;
    uint64_t parts, skipped_parts, decisive_rows; // added to atomically

    // For each of the file's columns: it is loaded to choose the rows; it is loaded in those.
    bool *choosing;
    bool *chosen;
} KeyRows;

// The caller has set the first four members. `file` and `arena` outlive the loader.
MUST_USE bool key_rows_open(KeyRows *file, Arena *arena, ChunkLoader *loader, Error *error);

// What the statistics of a key file's parts show.
typedef struct KeySurvey {
    uint64_t demanded_rows; // of the parts that the demand's condition does not rule out
    bool is_shuffled;       // the ranges of the first key, an integer, overlap or descend
} KeySurvey;

// Before lookup_read, for a file whose rows are known. False if anything fails: reading will say
// why.
bool key_rows_survey(const Lookup *lookup, KeySurvey *survey);
