// What --drop, --rename and --replace mean for each file of --in-place.
#pragma once

#include "host/plan/replacement.h"

// Of one of the table's columns.
typedef struct ColumnChange {
    size_t column;
    bool is_dropped;
    const char *name;       // NULL if it keeps its own
    const char *final_name; // the same, but for a struct's field as a path

    // If it is replaced; otherwise the terms have no expressions.
    Term old_values;
    Term new_values;
    NewValues values;
    Field field;        // the plan's for the new values
    bool changes_type;  // from the table's
    bool is_repeatable; // making it again would change nothing
} ColumnChange;

typedef struct ColumnChanges {
    ColumnChange *items; // those that are replaced come first
    size_t count;
    size_t replaced;
} ColumnChanges;

MUST_USE bool column_changes_bind(Plan *plan, ColumnChanges *changes, Error *error);

// How a file gets a column's new values.
typedef enum PatchKind {
    PATCH_NONE,   // it lacks the column
    PATCH_FIELDS, // text, in which those that differ are written over the old ones
    PATCH_VALUES, // the same in a column that keeps its type
    PATCH_COLUMN, // all are written, in their own type
} PatchKind;

// These take an open input.
PatchKind patch_kind(const Dataset *dataset, const ColumnChange *change, const Input *input);

// Whether it must be rewritten even if each value stays the same.
bool change_alters_schema(const Dataset *dataset, const ColumnChange *change, const Input *input);

// Fails if it cannot take the changes.
MUST_USE bool column_changes_check(const Plan *plan, const ColumnChanges *changes,
                                   const Input *input, Error *error);
