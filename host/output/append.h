// What --append must know of the files that a folder holds already.
#pragma once

#include "host/dataset/dataset.h"

typedef struct Append {
    Arena arena;
    const char *folder;
    Dataset *old;             // NULL if the folder has no files
    const Input *placeholder; // its only file, if that has no rows and lies in no partition
} Append;

// Also removes the files of appends that were killed. On failure too, it needs append_close.
MUST_USE bool append_open(Append *append, const char *folder, const ReadOptions *options,
                          Error *error);
void append_close(Append *append);

// Fails unless rows of this schema, whose last `key_count` columns name partitions, can be read
// with the old ones. Sets `*is_padded` for each key whose folders are like `month=01`.
MUST_USE bool append_check(Append *append, const Format *format, const Schema *schema,
                           size_t key_count, const bool **is_padded, Error *error);

// Once the folder has rows.
void append_remove_placeholder(const Append *append);
