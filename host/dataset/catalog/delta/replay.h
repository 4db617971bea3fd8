// From the files of a log to the state of its table.
#pragma once

#include "host/dataset/catalog/delta/actions.h"
#include "host/dataset/catalog/delta/log_names.h"

// Reads the files side by side. `state` gets the latest protocol and metadata, and the `add` of
// each file that is still in the table, in byte order of path. `files_read` gets their paths.
MUST_USE bool log_replay(const char *log_folder, LogSegment segment, const ReadOptions *options,
                         Arena *arena, LogActions *state, Names *files_read, Error *error);
