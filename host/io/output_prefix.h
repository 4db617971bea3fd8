// An output folder in S3. A store cannot rename, so its objects appear one by one at their commit,
// and a marker beside them says meanwhile that they are not whole. The errors here name the prefix
// or the object.
#pragma once

#include "host/io/remote/upload.h"
#include "host/io/renaming.h"

// A reader refuses a prefix that has an object whose name starts with the first.
#define UNFINISHED_MARKER ".bitfilter-unfinished"
#define SHARDS_MARKER UNFINISHED_MARKER "-shards"

// On the file that a shard without rows leaves outside the partitions.
#define PLACEHOLDER_METADATA USER_METADATA "bitfilter-placeholder"

typedef struct OutputPrefix OutputPrefix;

// An append gives the name of its marker. Any other job needs a prefix without objects or, if it
// `is_shard`, one that has SHARDS_MARKER. It lives as long as the arena, which must not move.
MUST_USE OutputPrefix *output_prefix_open(const char *url, const char *append_marker, bool is_shard,
                                          Arena *arena, Error *error);

// Aborts what was not committed.
void output_prefix_close(OutputPrefix *prefix);

// Whether other shards write there too.
bool output_prefix_is_shared(const OutputPrefix *prefix);

// One thread at a time. The upload stays the prefix's.
MUST_USE Upload *output_prefix_add(OutputPrefix *prefix, const char *name, Error *error);

// Once every upload is finished.
MUST_USE bool output_prefix_get_ready(OutputPrefix *prefix, Commit *commit, Error *error);

// An object of the prefix's own name would be read in its place.
MUST_USE bool prefix_check_is_no_object(const char *url, Arena *arena, Error *error);

// Under a guard: makes sure that the prefix has no objects, and puts this marker there.
MUST_USE bool prefix_claim(const char *url, const char *marker, Arena *arena, Error *error);

// Deletes the objects of the append that has this marker, and then the marker, if that has lapsed.
MUST_USE bool prefix_undo_dead_append(const char *url, const char *marker, Arena *arena,
                                      bool *is_undone, Error *error);

// The URL of something in a prefix, whether that ends in a slash or not.
MUST_USE const char *prefix_member(const char *url, const char *name, Arena *arena, Error *error);
