// The XML of S3's answers. It is flat and has no CDATA, so every `<` starts a tag.
#pragma once

#include "host/base/arena.h"

// Finds the next element of this name, at any depth, and moves `*rest` past it.
bool xml_next(Text *rest, const char *name, Text *content);

// The content of the first such element, as it is written. It is empty if there is none.
Text xml_content(Text xml, const char *name);

// The same with its entities replaced, and a NUL at its end.
MUST_USE char *xml_text(Text xml, const char *name, Arena *arena, Error *error);

enum { KEY_MAX_BYTES = 1024 };

typedef struct ListedKey {
    const char *key;
    const char *etag; // NULL for a common prefix
    uint64_t size;
} ListedKey;

typedef struct ListingPage {
    ListedKey *keys;
    size_t count;
    const char *next_token; // NULL on the last page
} ListingPage;

// An answer to ListObjectsV2. Every key starts with `prefix`.
MUST_USE bool s3_parse_listing(Text xml, const char *prefix, Arena *arena, ListingPage *page,
                               Error *error);
