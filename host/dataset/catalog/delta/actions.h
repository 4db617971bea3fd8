// The actions that matter to a reader, from one file of the log.
#pragma once

#include "host/format/metadata/json.h"
#include "host/query/query.h"

// An `add` or a `remove`.
typedef struct FileAction {
    bool is_add;
    Text uri;
    Json deletion_vector; // absent if it has none

    // Of an `add`.
    int64_t size;
    Json partition_values;
    Json statistics; // it has not been checked

    // Set as the log is replayed.
    const char *path; // decoded, but not yet resolved
    size_t order;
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
MUST_USE bool actions_parse(Text lines, Arena *arena, LogActions *actions, Error *error);

// The steps of that which a Parquet checkpoint shares. They copy what they keep.
MUST_USE bool actions_add_file(LogActions *actions, FileAction file, Arena *arena, Error *error);
MUST_USE bool actions_add(LogActions *actions, Json name, Json action, Arena *arena, Error *error);
