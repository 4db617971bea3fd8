// The paths that are URLs. After `s3://bucket/` comes the key as it is, with no escapes.
#pragma once

#include "host/base/buffer.h"

typedef enum Scheme { SCHEME_LOCAL, SCHEME_HTTP, SCHEME_HTTPS, SCHEME_S3 } Scheme;

Scheme scheme_of(const char *path);

static inline bool is_url(const char *path) {
    return scheme_of(path) != SCHEME_LOCAL;
}

// Room for an ETag.
enum { VERSION_MAX_BYTES = 128 };

typedef struct UrlParts {
    Text scheme; // with its ://
    Text user;   // with the password and the @; or empty
    Text host;   // with the port; or the bucket
    Text path;   // with its first slash; or empty
    Text query;  // with its ?, and the fragment; or empty
} UrlParts;

UrlParts url_split(const char *url);

// The key of an s3:// URL, which is empty for the bucket itself.
const char *url_key(const char *url);

// Appends the text with escapes for all but letters, digits and -._~, and perhaps slashes.
MUST_USE bool url_append_escaped(Buffer *out, Text text, bool keeps_slashes, Error *error);

// In place, and returns the new size. A % that starts no escape stands for itself.
size_t url_unescape(char *text, size_t size);
