// What --in, --not-in, --set, --lookup, --asof and --bucket search in. Errors from here name the
// key file, but not the flag.
#pragma once

#include "host/backend/backend.h"
#include "host/dataset/dataset.h"
#include "host/lookup/asked_keys.h"
#include "host/lookup/key_table.h"
#include "host/query/context.h"
#include "host/zone/zone.h"

// A column that a lookup can add.
typedef struct LookupColumn {
    Field field;
    size_t source;  // in the file
    bool used;      // for the plan to set; only these are kept
    bool is_tested; // likewise: the table's test reads it
    // After lookup_build: all of the vector that a search gives but its rows, codes and validity.
    Vector form;
    const void *code_of_row; // as in SearchOutput, at the form's width
} LookupColumn;

// A condition on a lookup's own columns, which is tested as its file is read. A search then counts
// a row as found only if it is *decisive*: if the outcome is not the one for NULL in every column.
typedef struct TableTest {
    const Expr *condition; // or NULL. It cannot overflow
    size_t first_column;   // the number that it has for the lookup's first
    bool holds_without_match;
    bool may_drop_rows; // the others need not be in the table at all
} TableTest;

// What tells the rows of a key file that no search will need.
typedef struct Demand {
    const Expr *condition;        // optional: it is true in each row whose search matters
    const Schema *schema;         // of its columns
    const size_t *needle_columns; // the one that each needle is, or NO_COLUMN
    const AskedKeys *asked;       // optional, and only while the file is read
} Demand;

// For --explain.
typedef struct BuildFacts {
    bool was_asked;
    uint64_t asking_rows;
    uint64_t parts, skipped_parts;
    uint64_t decisive_rows;
    bool is_indexed_on_device;
} BuildFacts;

typedef struct Lookup {
    LookupColumn *columns; // none for a set of keys
    size_t column_count;
    bool nulls_are_equal;    // for the plan to set
    TableTest test;          // likewise
    Demand demand;           // likewise, if lookup_can_be_partial
    bool repeatable;         // its file can be read again
    uint64_t estimated_keys; // from the file's metadata or size
    // After lookup_build.
    KeyTable table;
    KeyBounds bounds;
    KeyIndex *index;
    Backend *backend;
    const uint8_t *verdicts; // of the test, for each row; NULL if all in the table are decisive
    BuildFacts facts;

    bool is_borrowed; // the index is another lookup's

    const Step *step;
    Field *needle_fields;
    bool is_read;
    FileKeys unordered; // if it has `keys`, lookup_read has left them for the backend to sort
    uint64_t file_rows, file_bytes; // as loaded; guessed if that failed
    unsigned threads;
    Type *needles;
    bool has_provisional_needle;
    const char *path;
    Dataset *dataset;    // NULL for buckets
    size_t *key_columns; // in the file; then that of the ends
    bool has_ends;
    const Zone **key_zones; // for each of those, as find_key_zone gives them
    Zones zones;
    Scalar *edges; // only for buckets: where each starts
    Arena arena;
} Lookup;

// Reads only the file's schema. `needles` are the columns to look for, one for each of the step's,
// and one for a set. Of `options`, only what is not about the inputs' own
// formats and types applies.
MUST_USE Lookup *lookup_open(const Step *step, const Field *needles, size_t needle_count,
                             const ReadOptions *options, Error *error);

// Whether it gives the same matches if its file's rows with other keys are left out, and can tell
// those cheaply.
bool lookup_can_be_partial(const Lookup *lookup);

static inline bool lookup_is_partial(const Lookup *lookup) {
    return lookup->demand.condition || lookup->demand.asked;
}

// Optional: the part of lookup_build that needs no backend. If lookup_can_be_partial, `needles` may
// have a plain vector for each key, with all the values whose matches matter; else it is NULL.
MUST_USE bool lookup_read(Lookup *lookup, const Vector *needles, unsigned threads, Error *error);

// Reads the keys and the used columns, and gives the backend what it needs to search.
MUST_USE bool lookup_build(Lookup *lookup, Backend *backend, Error *error);

// Keeps tables from one query to the next.
struct LookupCache {
    // In place of lookup_build, for a key file.
    bool (*build)(LookupCache *cache, Lookup *lookup, Error *error);
};

// A second lookup like one that is open, with the same columns in use, but other options.
MUST_USE Lookup *lookup_open_again(const Lookup *lookup, const ReadOptions *options, Error *error);

// Whether two open sets of one step would build the same table, though their needles differ.
bool lookup_has_same_keys(const Lookup *a, const Lookup *b);

// In place of lookup_build: uses what a lookup of the same kind has built. That one outlives it,
// but may have closed its file.
MUST_USE bool lookup_borrow(Lookup *lookup, const Lookup *built, Error *error);

// For a key or an edge that does not suit its needle: makes the failure ERROR_TYPE_MISMATCH if
// later rows could give the needle a wider type. It is false.
bool lookup_blame_needles(const Lookup *lookup, Error *error);

// After a reader's failure, whose advice to pass a flag would not help by itself. It is false.
bool lookup_fail_reading(const Lookup *lookup, Error *error);

// Once the names and types of its columns are done with. A reader's last notes come only then.
void lookup_close_file(Lookup *lookup);

// Before the backend closes.
void lookup_close(Lookup *lookup);
