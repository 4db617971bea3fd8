// The names and types of a table's columns.
#pragma once

#include "host/base/arena.h"
#include "host/table/type.h"

// What a format knows beyond name and type, for its own writer to put back.
typedef struct Origin {
    const char *format;
    const void *detail;
    // Differs between origins of one type that cannot store all of each other's values, as a UUID
    // and any string. Such inputs leave their column without an origin.
    uint64_t variant;
    // The column as an Arrow field, if the file has one for it. Parquet stores lists of a fixed
    // size as any others, so it has a checksum of their sizes too, which is 0 where inputs differ.
    const struct ArrowNode *arrow_field;
    uint64_t list_sizes;
} Origin;

// What an int64 counts, if it is a length of time.
typedef enum Duration { NO_DURATION, DURATION_S, DURATION_MS, DURATION_US, DURATION_NS } Duration;

// What metadata says of a column of geometries.
typedef struct Geometry {
    const char *system; // its reference system, spelled so that equal ones compare equal; or NULL
    uint64_t claims;    // a checksum of its geometry types and the like; 0 where inputs differ
} Geometry;

// Why a column of delimited text is a string, where something else may have been meant.
typedef enum TextDoubt {
    NO_DOUBT,
    DOUBT_NULL_WORDS,    // it holds only `NA`, which is NULL where it meets a number or a time
    DOUBT_DATE_SPELLING, // its dates have two readings, so it can only be written
    DOUBT_STRAY_VALUE,   // most of its values are numbers or times, so it has no order
} TextDoubt;

// What the values of a column of delimited text allow, as host/format/text/signs.h defines it.
typedef struct TextSigns {
    uint32_t ruled_out;
    uint32_t seen;
    uint8_t whole_digits; // the most before a point
    uint8_t scale;        // and after one
    uint8_t code_size;    // of every value, if they are digits and the like, and all as long
    bool are_known;       // the column's type follows from them
} TextSigns;

typedef struct Field {
    const char *name;
    Type type;
    bool hidden;      // usable by name but not output by default, as a struct's leaf `a.b`
    bool required;    // every input declares that it holds no NULL
    bool provisional; // the type is that of the first rows of text, and later ones may widen it
    bool labels_rows; // it is a pandas RangeIndex, which only the metadata stores
    TextDoubt doubt;  // `hint` says more
    TextSigns signs;
    Duration duration;
    Geometry geometry;
    // If its values are ordered categories: those, in order, as bytes. No rows if none is known.
    const struct Vector *categories;
    const char *hint; // why it has this type, for a type error: "line 7 holds 'n/a'"; or NULL
    // If the inputs disagree on the column, which is then opaque: the error for using it.
    const char *conflict;
    // If the inputs give a timestamp different zones: the error for needing its zone. Its type then
    // says UTC, which is right for copying and for comparing instants.
    const char *zone_conflict;
    Origin origin;

    // Only in a plan and its outputs.
    size_t replaced_by;      // the later column that its name now stands for, or 0
    bool has_new_values;     // so nothing that an input says of the old ones holds
    const char *former_name; // if it is renamed
} Field;

// The name that it has in the inputs.
static inline const char *field_source_name(const Field *field) {
    return field->former_name ? field->former_name : field->name;
}

// Whether it is `parent.NAME`, a leaf of that struct.
static inline bool field_is_leaf_of(const Field *field, const char *parent) {
    size_t size = strlen(parent);
    return field->hidden && strncmp(field->name, parent, size) == 0 && field->name[size] == '.';
}

typedef struct NameChain NameChain;

typedef struct Schema {
    Field *fields;
    size_t count;
    NameChain *chains; // optional: an index of the names, which schema_add keeps for many columns
    size_t chain_count;
} Schema;

enum { SCHEMA_MAX_COLUMNS = 1 << 20 };

#define NO_COLUMN SIZE_MAX

// What pandas calls the column of an index that has no name.
#define UNNAMED_LABELS "__index_level_0__"

// Its type's name, or a duration's, as in `duration(ms)`.
TypeName field_type_name(const Field *field);

// Fails if a table cannot have this many columns.
MUST_USE bool schema_check_width(size_t columns, Error *error);

// Appends to a schema that only this function has grown. Strings are not copied, and the name must
// not change later.
MUST_USE bool schema_add(Schema *schema, Field field, Arena *arena, Error *error);

// The same with copies of its strings, and without its origin's detail or its categories.
MUST_USE bool schema_add_copy(Schema *schema, Field field, Arena *arena, Error *error);

// Visits, in order, the columns that may have this name in some letter case. It ends at any number
// that is not below the schema's count.
size_t schema_first_candidate(const Schema *schema, const char *name);
size_t schema_next_candidate(const Schema *schema, size_t column);

// The first column with exactly this name, or NO_COLUMN.
size_t schema_find(const Schema *schema, const char *name);

// The column itself, or the last that has taken its place.
size_t schema_latest(const Schema *schema, size_t column);

// The column that a user means: the latest in the place of an exact match, else of the one
// case-insensitive match. The error suggests the nearest name, or says that several columns match.
MUST_USE bool schema_resolve(const Schema *schema, const char *name, size_t *column, Error *error);

// The one of `names` that `typed` is most likely a misspelling of, or NULL if none is near.
const char *nearest_name(const char *typed, const char *const *names, size_t count);
