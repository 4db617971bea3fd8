// The actions that matter to a reader, from one file of the log.
#pragma once

#include "host/dataset/catalog/delta/file_statistics.h"
#include "host/format/metadata/json.h"
#include "host/query/query.h"

// An `add` or a `remove`.
typedef struct FileAction {
    bool is_add;
    Text uri;             // as it was read
    const char *path;     // from actions_add_file on, in its place: decoded, but not yet resolved
    Json deletion_vector; // absent if it has none

    // Of an `add`.
    int64_t size;
    Json partition_values;
    FileStatistics statistics;

    size_t order; // set as the log is replayed
} FileAction;

// All zero has none. What they point to is in the arena that they were read with.
typedef struct LogActions {
    Json protocol;
    Json metadata;
    FileAction *files;
    size_t file_count;
    Names sidecars; // as URIs
} LogActions;

// Takes in the actions of a commit or of a JSON checkpoint, one on each line.
MUST_USE bool actions_read_lines(Source *source, Arena *arena, LogActions *actions, Error *error);

// The steps of that which a Parquet checkpoint shares. They copy what they keep.
MUST_USE bool actions_add_file(LogActions *actions, FileAction file, Json statistics, Arena *arena,
                               Error *error);
MUST_USE bool actions_add(LogActions *actions, Json name, Json action, Arena *arena, Error *error);
