// From the paths in a log to those that are opened. A log is data, so it may lead only to where the
// job was sent: a local table to local files, and one in a bucket to that bucket.
#pragma once

#include "host/query/query.h"

// Undoes a URI's escapes, and gives the spellings of one location the same text.
MUST_USE const char *location_decode(Text uri, Arena *arena, Error *error);

// `location` is decoded, and may be relative to `folder`.
MUST_USE const char *location_resolve(const char *folder, const char *location, Arena *arena,
                                      Error *error);

// Its bytes as they are stored.
MUST_USE Source *location_open(const char *path, const ReadOptions *options, Error *error);

// Orders two decoded locations. A local file is the same with its scheme and without.
int location_compare(const char *a, const char *b);
