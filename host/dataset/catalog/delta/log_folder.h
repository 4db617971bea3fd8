// Finding a table's log, and listing it.
#pragma once

#include "host/dataset/catalog/delta/log_names.h"

// Whether `path` is a folder or a prefix that holds one. That takes no request which reading any
// other prefix would not, unless its first page of names ends too soon to tell.
MUST_USE bool log_folder_exists(const char *path, Arena *scratch, bool *exists, Error *error);

// The paths of its files. With `*takes_hint`, a long remote log is listed only from the checkpoint
// that `_last_checkpoint` names; it is cleared if the list is whole.
MUST_USE bool log_folder_list(const char *table, const ReadOptions *options, bool *takes_hint,
                              Arena *arena, Names *paths, Error *error);
