// A column's type and spelling: how its values decide them, and how a value is then read.
#pragma once

#include "host/format/csv/forms.h"
#include "host/format/csv/rows.h"
#include "host/format/csv/spelling.h"

// A value to show in a message.
typedef struct Witness {
    uint64_t line; // 0 if there is none
    Excerpt value;
} Witness;

void witness_keep_earlier(Witness *witness, const Witness *other);

// What some of a column's values allow. All zero is no values.
typedef struct Evidence {
    uint32_t ruled_out; // readings, as bits
    uint32_t seen;      // traits, as bits
    Forms forms;        // if the text shows its types
    Witness no_number;  // the first value that left no type of number
    Witness no_type;    // the first that left no type but text
} Evidence;

// `value` is what field_value gave.
void evidence_add(Evidence *evidence, const Dialect *dialect, Text value);

// Adds a column of some rows.
void evidence_gather(Evidence *evidence, const Rows *rows, size_t column, const Dialect *dialect);

// The result does not depend on the order of merging.
void evidence_merge(Evidence *evidence, const Evidence *more);

bool evidence_has_values(const Evidence *evidence);

// Whether no type but text is left.
bool evidence_shows_text(const Evidence *evidence);

// Whether a number has a point that cannot stand between thousands.
bool evidence_shows_decimal_point(const Evidence *evidence);

typedef enum DecimalMark {
    MARK_POINT,
    MARK_COMMA,
    MARK_UNKNOWN, // every point so far could be a decimal one, or stand between thousands
} DecimalMark;

typedef struct Column {
    const char *name;
    Type type;
    bool is_declared; // the user chose the type
    bool is_final;    // the evidence is that of every row
    bool looks_typed; // most of its first values are numbers, dates or the like
    DecimalMark mark;
    DateOrder order;
    Evidence evidence;
} Column;

// Sets the type and spelling from the evidence. `has_points` says that some column of the input
// shows a decimal point.
void column_infer(Column *column, const Dialect *dialect, bool has_points);

// The standard spelling of what field_value gave, if the column is not text and the spelling fits.
bool column_respell(const Column *column, const Dialect *dialect, Text value, Respelled *room,
                    Text *standard);

// Reads what field_value gave, for a column that is not text. It lies in `passage`.
MUST_USE bool column_read(const Column *column, const Dialect *dialect, const Passage *passage,
                          Text value, Scalar *scalar, Error *error);
