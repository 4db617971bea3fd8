// A column's type and spelling: how its values decide them, and how a value is then read.
#pragma once

#include "host/format/text/forms.h"
#include "host/format/text/passage.h"
#include "host/format/text/signs.h"
#include "host/format/text/words.h"
#include "host/zone/zone.h"

// How an input spells its values.
typedef struct ValueSyntax {
    const TextOptions *options;
    bool allows_decimal_comma;
    bool marks_strings; // as JSON does, whose strings are never numbers
    bool holds_keys;
    bool may_start_with_name; // line 1 was taken for a key, but could be a header
} ValueSyntax;

// The points of an IPv4 address are no decimal marks.
static inline bool takes_decimal_mark(Type type) {
    return type_is_number(type) && type.kind != TYPE_IPV4;
}

// A value to show in a message.
typedef struct ExampleValue {
    uint64_t line; // 0 if there is none
    FieldExcerpt value;
} ExampleValue;

void example_keep_earlier(ExampleValue *example, const ExampleValue *other);

// What some of a column's values allow. All zero is no values.
typedef struct TypeEvidence {
    TextSigns signs;
    Forms forms;            // if the text shows its types
    ExampleValue no_number; // the first value that left no type of number
    ExampleValue no_type;   // the first that left no type but text
    ExampleValue doubtful;  // the first that could be a code, or another date
} TypeEvidence;

// `value` is neither NULL nor empty, and has no quotes or spaces around it.
void evidence_add(TypeEvidence *evidence, ValueSyntax syntax, Text value);

// The same, and keeps the value as an example if it is one. `place` is its place in the passage.
void evidence_add_at(TypeEvidence *evidence, ValueSyntax syntax, Text value, const Passage *passage,
                     const char *place);

// For text that means NULL unless the column is text, such as `NA`.
void evidence_add_null_word(TypeEvidence *evidence, Text word);

// The result does not depend on the order of merging.
void evidence_merge(TypeEvidence *evidence, const TypeEvidence *more);

bool evidence_has_values(const TypeEvidence *evidence);

// Whether every field was empty.
bool evidence_is_blank(const TypeEvidence *evidence);

// Whether no type but text is left.
bool evidence_shows_text(const TypeEvidence *evidence);

// Whether a number has a point that cannot stand between thousands.
bool evidence_shows_decimal_point(const TypeEvidence *evidence);

typedef enum DecimalMark {
    MARK_POINT,
    MARK_COMMA,
    MARK_UNKNOWN, // every point so far could be a decimal one, or stand between thousands
} DecimalMark;

typedef struct TextColumn {
    const char *name;
    Type type;
    bool is_declared; // the user chose the type
    bool is_final;    // the evidence is that of every row
    bool looks_typed; // most of its first values are numbers, dates or the like
    size_t code_size; // their one size, if they are all digits and the like; else 0
    TextDoubt doubt;
    TextSigns signs; // that gave the type, in one spelling
    DecimalMark mark;
    DateOrder order;
    // Both are NULL for UTC. Else: where its times convert, or the error that its zone is unknown.
    const Zone *zone;
    const char *zone_error;
    TypeEvidence evidence;
} TextColumn;

// Whether later rows could give it another type.
static inline bool column_is_provisional(const TextColumn *column) {
    return !column->is_final &&
           (column->type.kind != TYPE_STRING || column->doubt == DOUBT_NULL_WORDS ||
            column->doubt == DOUBT_DATE_SPELLING);
}

// Whether it is written like a postcode, a phone number or `12e34`.
bool looks_like_code(Text value);

// Sets the type and spelling from the evidence. `has_points` says that some column of the input
// shows a decimal point.
void column_infer(TextColumn *column, ValueSyntax syntax, bool has_points);

// Takes the type of a field that joins several inputs, or that the user declared.
void column_adopt(TextColumn *column, const Field *field, bool declared);

// The same for a reader's `field`, which changes too. A time without an offset is then read in the
// column's zone.
void column_adopt_field(TextColumn *column, Field *field, const Field *wanted, bool declared,
                        Zones *zones);

// Calls a text reader's adopt_type for each --type that names one of its columns.
void adopt_declared_types(Reader *reader, const ReadOptions *options);

// For a column of text whose type later rows could still change: adds a value to `later`, which
// starts as its copy, and fails if the type does change.
MUST_USE bool column_check_doubt(const TextColumn *column, TextColumn *later, ValueSyntax syntax,
                                 const Passage *passage, Text value, Error *error);

// The standard spelling of such a value, if the column is not text and the spelling fits.
bool column_respell(const TextColumn *column, ValueSyntax syntax, Text value, Respelled *room,
                    Text *standard);

// Reads such a value, for a column that is not text.
bool column_parse(const TextColumn *column, ValueSyntax syntax, Text value, Scalar *scalar);

// The error for a value that it cannot read, which lies in `passage`. It is false.
bool column_fail_to_read(const TextColumn *column, ValueSyntax syntax, const Passage *passage,
                         Text value, Error *error);

// Both together.
MUST_USE bool column_read(const TextColumn *column, ValueSyntax syntax, const Passage *passage,
                          Text value, Scalar *scalar, Error *error);
