// Which files of the log make up a version: a checkpoint, if there is one, and the commits after
// it.
#pragma once

#include "host/query/query.h"

#define DELTA_LOG "_delta_log"

typedef struct LogEntry {
    const char *path;
    uint64_t version;
    bool is_checkpoint;
    uint64_t part, parts; // 1 of 1, but for a multi-part checkpoint
} LogEntry;

typedef struct LogListing {
    LogEntry *entries; // by version, a commit first
    size_t count;
    uint64_t version;      // that is to be read
    uint64_t first_commit; // from which on none is missing
    size_t untried;        // entries
    bool has_tried_start;
} LogListing;

typedef struct LogSegment {
    Names checkpoint; // its parts
    Names commits;
} LogSegment;

// `paths` are in the log's folder. Any that is neither a commit nor a checkpoint is left out, as
// the protocol allows. `version` is NULL for the latest.
MUST_USE bool log_listing_make(Names paths, const uint64_t *version, Arena *arena,
                               LogListing *listing, Error *error);

// The next way to the version, by the newest complete checkpoint first, and last by none.
MUST_USE bool log_next_segment(LogListing *listing, Arena *arena, LogSegment *segment, bool *found,
                               Error *error);

// Says why there was no way at all, and returns false.
bool log_fail_on_gap(const LogListing *listing, Error *error);
