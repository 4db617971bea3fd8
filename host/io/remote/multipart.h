// The requests that begin and abort a multipart upload. The errors here do not name the object.
#pragma once

#include "host/io/remote/http.h"

enum { MOST_PARTS = 10000 };

// Of the part that has `number` others before it. Parts grow, so that 10,000 hold 5 TiB.
size_t multipart_part_size(size_t number);

// Returns the upload's id.
MUST_USE const char *multipart_create(const char *url, HttpFields headers, Arena *arena,
                                      Error *error);

// Nothing more can be done if it fails: the bucket's lifecycle rule is then left to do it.
void multipart_abort(const char *url, const char *id);

// The same for all the uploads under a prefix, whoever began them.
void multipart_abort_under(const char *prefix);
