// Gives finished outputs their names: all of them, or none.
#pragma once

#include <sys/stat.h>

#include "host/io/temporary.h"

// What must be on disk before the next renaming begins.
typedef enum Barrier { BARRIER_NONE, BARRIER_FOLDER, BARRIER_FILE_SYSTEM } Barrier;

// What stands in for a rename in an object store.
typedef struct Commit {
    bool (*make)(void *context, Error *error); // which leaves nothing, or says what, if it fails
    bool (*take_back)(void *context, Error *error); // which adds to the error what it leaves
    void *context;
    bool is_final; // it replaces something, and so cannot be taken back
} Commit;

typedef struct Renaming {
    Commit commit; // if it has one, only `name` is used beside it
    const char *from;
    const char *to;         // resolved
    const char *name;       // for errors
    const struct stat *old; // the file that had the name when the job began, or NULL
    bool old_was_read;      // so that its removal by someone else is a change too
    Barrier barrier;

    // The state of rename_together.
    int lock;
    bool replaces;
    bool keeps_old;
} Renaming;

// Renames in order, and fails if another writer has touched one of the names since the job began.
// A failure puts back what was replaced, and a signal waits for the end.
MUST_USE bool rename_together(Renaming *renamings, size_t count, Temporaries *temporaries,
                              Error *error);

// Fails, saying that `name` changed, unless both show the same version of a file.
MUST_USE bool check_same_version(const struct stat *old, const struct stat *now, const char *name,
                                 Error *error);
