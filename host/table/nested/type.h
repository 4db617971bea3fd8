// The structure of a list, map or struct, whatever format it comes from.
//
// Such a column is of TYPE_OPAQUE, so the engine moves its rows as bytes. The type's label spells
// out a NestedType, which says how to read them. So a vector can be decoded wherever it gets to,
// even after its reader has closed or in another process.
#pragma once

#include "host/table/schema.h"

// Levels of a tree, with its leaves. A map and its entries are two.
enum { NESTED_MAX_DEPTH = 64 };

typedef enum NestedKind {
    NESTED_LEAF,
    NESTED_LIST,   // its one child is the element
    NESTED_MAP,    // a list whose element is a struct of a key and a value
    NESTED_STRUCT, // its children are the fields
} NestedKind;

// How a leaf's bytes spell its value.
typedef enum LeafForm {
    LEAF_PLAIN,        // text as it is; a little-endian integer or a float of `width` bytes
    LEAF_BIG_ENDIAN,   // a decimal
    LEAF_INT96,        // a timestamp, as nanoseconds and a Julian day
    LEAF_UUID,         // a string, as 16 bytes
    LEAF_MILLISECONDS, // a date
} LeafForm;

// How a row's bytes spell its structure: see items.h and levels.h.
typedef enum RowLayout { ROWS_OF_ITEMS, ROWS_OF_LEVELS } RowLayout;

// All zero is a leaf of TYPE_NULL.
typedef struct NestedType NestedType;
struct NestedType {
    NestedKind kind;
    Text name;     // of a struct's field
    bool required; // it is declared never to be NULL
    NestedType *children;
    size_t child_count;
    // A leaf's bytes, or a list's elements; 0 if they vary. For a plain number or time, 0 stands
    // for the width of its type.
    uint32_t width;
    // Not empty if bitfilter cannot convert this part: what it is, as in "a union".
    Text foreign;
    RowLayout layout; // of the root

    // Of a leaf.
    Type type;
    Duration duration;
    LeafForm form;

    // Set by nested_type_of.
    Domain domain;
    Int128 least, greatest; // of an integer
    size_t first_leaf, leaves;
};

// The type of a column with this structure. `description` is what --schema shows; NULL gives one
// like `list<struct<a: int64; b: string>>`. It fails past NESTED_MAX_DEPTH.
MUST_USE bool nested_type_make(const NestedType *root, const char *description, Arena *arena,
                               Type *type, Error *error);

// Whether nested_type_make made it. An interval, for one, is opaque but not nested.
bool type_is_nested(Type type);

// What the label of an opaque type says to people.
const char *opaque_description(Type type);

// The reverse of nested_type_make. The tree is the caller's own.
MUST_USE NestedType *nested_type_of(Type type, Arena *arena, Error *error);

// Makes `node` a list, map or struct, whose children are still all zero.
MUST_USE bool nested_branch(NestedType *node, NestedKind kind, size_t children, Arena *arena,
                            Error *error);

// The first part that is foreign, or NULL.
const NestedType *nested_foreign_part(const NestedType *node);

// The struct's first field of this name from number `likely` on, going round; or NULL.
const NestedType *nested_field(const NestedType *node, Text name, size_t likely);

// The structure of an opaque column that is to be written as `format`. It fails, naming the cause,
// if only the column's own format can hold its values.
MUST_USE NestedType *nested_type_to_write(const Field *field, const char *format, Arena *arena,
                                          Error *error);

static inline bool nested_is_sequence(const NestedType *node) {
    return node->kind == NESTED_LIST || node->kind == NESTED_MAP;
}
