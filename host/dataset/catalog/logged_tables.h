// Tables whose files are listed somewhere else, such as in Delta's log.
#pragma once

#include "host/base/arena.h"

// Fails if `folder` has such a log. `entry` is a name in it, or NULL to look for every kind.
MUST_USE bool refuse_logged_table(const char *folder, const char *entry, Error *error);

// The same by an object's URL alone, for the folder whose path is its first `start` bytes.
MUST_USE bool refuse_logged_key(const char *url, size_t start, Error *error);

// Whether tables give this name to a folder of their files.
bool may_be_folder_of_table(Text name);

// The same as refuse_logged_table for the folders above, if this may be a table's data folder or
// one of its partitions.
MUST_USE bool refuse_part_of_logged_table(const char *folder, Error *error);

// Fails if an output would lie anywhere in the folder of a Delta table, or would replace that.
// Readers of the table would not see it, and VACUUM would remove it.
MUST_USE bool refuse_output_in_delta_table(const char *path, Error *error);

// Returns false.
bool fail_on_changing_delta_table(const char *folder, Error *error);

// For a path from a log, before it is opened: a FIFO would wait, and a device may never end.
MUST_USE bool refuse_special_file(const char *path, Error *error);

// Before files in `folder` are replaced or added: fails if a log, or Parquet's `_metadata`, would
// no longer be true of them.
MUST_USE bool refuse_to_change_listed_files(const char *folder, Error *error);

// The same for a prefix. If it `was_listed` as part of an input, the logs have been looked for.
// What another call does for the prefix `checked`, which may be empty, is left out.
MUST_USE bool refuse_to_change_listed_objects(const char *url, bool was_listed, const char *checked,
                                              Error *error);
