// The first pass of --in-place. It records the rows that each file is to lose and the changes to
// its columns, and its result lists those files. host/engine/in_place.c then copies each through
// its record, as a mask.
#pragma once

#include "host/io/url.h"
#include "host/operator/operators.h"
#include "host/operator/removals/categories.h"
#include "host/operator/removals/patches.h"

// A part that loses rows.
typedef struct RemovalRange {
    uint64_t first_row;
    uint32_t rows;
    uint64_t *kept; // NULL if it loses all
} RemovalRange;

typedef struct FileRemoval {
    Mask kept_rows;
    size_t input; // its number in the first pass
    const char *path;
    Replacement original; // as the first pass read it
    uint64_t rows;
    uint64_t removed;
    RemovalRange *ranges;
    size_t range_count;
    CategoryChanges categories;
    FileEdit edit;
    bool has_erased_folder; // its path has a value that the conditions erase
    bool was_emptied; // by a job that stopped before it could delete it; `original` may be unset
    bool is_replaced;
    bool is_deleted;                     // once it is empty
    char new_version[VERSION_MAX_BYTES]; // of an object that is replaced
} FileRemoval;

typedef struct Removals {
    FileRemoval *files; // those that change or show an erased value, in input order
    size_t count;
    ColumnChanges changes;
} Removals;

bool removals_are_wanted(const Query *query);
BindOperator removals_bind;

// Those of the chain's operator of this kind, which has finished.
const Removals *removals_in(const Operator *chain);

// An open input, as it is now.
Replacement replacement_of(const Input *input);

// Equal for two passes that would remove the same rows from the same version of a file.
uint64_t file_removal_fingerprint(const FileRemoval *file);
