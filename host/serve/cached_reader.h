// A reader of columns that the cache has, or takes in before the first part. If they cannot all be
// there, it hands on the parts of the format's own reader.
#pragma once

#include "host/serve/cache_use.h"

// For a CacheUse's `readers`.
Reader *cached_reader_open(ReaderCache *use, const Format *format, Source *source,
                           const ReadOptions *options, Error *error);

// Whether any reader has these columns in the cache, with values that a writer can take in place of
// its own. Those that it only lacks, the next job that writes rows takes in.
bool cached_reader_can_send(const Reader *reader, const size_t *columns, size_t count);
