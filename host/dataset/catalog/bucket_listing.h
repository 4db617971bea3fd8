// Which objects a prefix in S3 stands for, by the rules of a folder.
#pragma once

#include "host/io/store.h"
#include "host/query/query.h"

// Whether an s3:// URL is a prefix, and not an object. If the store will not say, opening it fails.
bool is_prefix(const char *url);

// What lies directly in a prefix, as far as the first page of its listing goes. is_prefix and
// list_prefix need that anyway, so it takes no request of its own.
MUST_USE bool list_start_of_prefix(const char *url, Arena *arena, StoreEntries *entries,
                                   Error *error);

// Appends the objects that are not hidden, in byte order, and the markers of unfinished appends.
MUST_USE bool list_prefix(const char *url, Arena *arena, Names *files, Names *markers,
                          Error *error);
