// In the second pass of --in-place, gives a file's columns the values that the first pass found.
#pragma once

#include "host/operator/operators.h"
#include "host/operator/removals/new_values.h"

typedef struct Patch {
    const ColumnChange *change;
    PatchKind kind;
    ChangedRows *runs; // in order, without those that have no values
    size_t run_count;
} Patch;

// What becomes of one file's columns, by their exact names.
typedef struct FileEdit {
    Names drop;
    NewNames rename;
    Patch *patches;
    size_t patch_count;
    const NewValueStore *store;
} FileEdit;

static inline bool file_edit_is_empty(const FileEdit *edit) {
    return !edit->drop.count && !edit->rename.count && !edit->patch_count;
}

// Whether the file's dates and times must be read as such, and not as they are stored.
bool file_edit_reads_times(const FileEdit *edit);

bool patches_are_wanted(const Query *query);
BindOperator patches_bind;
