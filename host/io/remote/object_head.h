// What S3 says of an object that is about to be written. The errors here do not name it.
#pragma once

#include <sys/stat.h>

#include "host/io/remote/http.h"

#define USER_METADATA "x-amz-meta-"

typedef struct ObjectHead {
    bool exists;
    bool is_refused;     // the keys may not read it, so it may exist too
    const char *version; // its ETag; empty if there is none
    struct stat status;  // as object_status has it
    double age;          // in seconds, by the store's clock
    HttpFields headers;
} ObjectHead;

MUST_USE bool object_head(const char *url, Arena *arena, ObjectHead *head, Error *error);

// The same, but it asks only once in a job, and adds the headers that would give another
// object this one's tags and ACL.
MUST_USE const ObjectHead *object_first_head(const char *url, Error *error);

// The value of a header, or NULL.
const char *head_field(const ObjectHead *head, const char *name);

// The headers that give a new object all that this one has, with room for `spare` more. It fails
// where that cannot be done. Unless `keeps_encoding`, the bytes may be packed in another way.
MUST_USE HttpField *head_inherited_fields(const ObjectHead *head, bool keeps_encoding, size_t spare,
                                          Arena *arena, size_t *count, Error *error);
