// The object under a sink: what it replaces, what it keeps of that, and how it gets its name. The
// errors here name it.
#pragma once

#include "host/io/remote/upload.h"
#include "host/io/renaming.h"

struct FileMarks;

typedef struct OutputObject {
    Arena arena;
    Upload *upload;
    const ObjectHead *old;
} OutputObject;

// Whether this succeeds or not, output_object_close must follow. `marks` is NULL unless the object
// is rewritten in place.
MUST_USE bool output_object_open(OutputObject *object, const char *url,
                                 const struct FileMarks *marks, Memory *memory, Error *error);
void output_object_close(OutputObject *object);

// Fails unless the URL can name an output.
MUST_USE bool check_is_in_bucket(const char *url, Error *error);

// The same for any path, which may be meant as the URL of another store.
MUST_USE bool check_output_scheme(const char *path, Error *error);

// Fails if the object could not be replaced by one that keeps all it has.
MUST_USE bool check_object_can_be_replaced(const char *url, Error *error);

Commit output_object_commit(OutputObject *object);
