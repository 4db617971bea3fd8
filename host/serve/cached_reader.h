// A reader of columns that the cache has, or takes in before the first part. If they cannot all be
// there, it hands on the parts of the format's own reader.
#pragma once

#include "host/serve/cache_use.h"

// For a CacheUse's `readers`.
Reader *cached_reader_open(ReaderCache *use, const Format *format, Source *source,
                           const ReadOptions *options, Error *error);

// Whether any reader has a column in the cache whose values a writer can take in place of its own.
bool cached_reader_can_send(const Reader *reader, size_t column);
