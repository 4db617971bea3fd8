// The columns that a table's catalog expects of its files. A reader that is given a map calls each
// field by the table's name for it, at any depth, and leaves the others without a name.
#pragma once

#include "host/table/nested/type.h"

#define NO_FIELD_ID INT64_MIN

typedef struct MappedField MappedField;
struct MappedField {
    NestedKind kind;
    const char *name;        // of a struct's field, in the table
    const char *stored_name; // in the files, perhaps in another letter case
    int64_t id;              // which finds it instead, unless it is NO_FIELD_ID
    Type type;               // of a leaf
    MappedField *children;   // a struct's fields, a list's element, or a map's key and value
    size_t child_count;
};

typedef struct ColumnMap {
    MappedField root;
    uint64_t checksum; // differs between maps that would read a file differently
} ColumnMap;
