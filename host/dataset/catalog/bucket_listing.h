// Which objects a prefix in S3 stands for, by the rules of a folder.
#pragma once

#include "host/io/store.h"
#include "host/query/query.h"

// Chooses partitions that need not be listed.
typedef struct PartitionFilter PartitionFilter;
struct PartitionFilter {
    bool (*tests_key)(const PartitionFilter *filter, const char *key);

    // For the folders of one depth, each with its slash. `is_ruled_out` starts as false.
    bool (*choose)(PartitionFilter *filter, Names folders, bool *is_ruled_out, Error *error);

    bool has_failed; // a listing with it has; that would fail without it too, but for luck
};

// Whether an s3:// URL is a prefix, and not an object. If the store will not say, opening it fails.
bool is_prefix(const char *url);

// What lies directly in a prefix, as far as the first page of its listing goes. is_prefix and
// list_prefix need that anyway, so it takes no request of its own.
MUST_USE bool list_start_of_prefix(const char *url, Arena *arena, StoreEntries *entries,
                                   Error *error);

// Appends those of some folders that are not hidden. Each path ends in a slash.
MUST_USE bool list_subfolders(Names folders, Arena *arena, Names *subfolders, Error *error);

// Appends the objects that are not hidden, in byte order, and the markers of unfinished appends.
// The filter is optional.
MUST_USE bool list_prefix(const char *url, PartitionFilter *filter, Arena *arena, Names *files,
                          Names *markers, Error *error);
