// Any number of byte strings that grow side by side. What exceeds a budget of memory waits in one
// nameless file.
#pragma once

#include "host/spill/spill_file.h"

// All zero is empty.
typedef struct SpillBuffer {
    uint64_t size;
    SpillExtent last;         // each ends with a link to the one before; of size 0 for none
    Buffer held;              // the bytes after those in the file
    struct SpillBuffer *next; // in the store's list
    bool is_listed;
} SpillBuffer;

// The caller closes its file, and frees each buffer's `held`.
typedef struct SpillStore {
    // The caller sets these, and zeroes the rest.
    SpillFile file;
    size_t budget;

    size_t held;
    SpillBuffer *holders;
    uint64_t file_size;
} SpillStore;

// One thread at a time. A buffer that has been appended to must not move.
MUST_USE bool spill_append(SpillStore *store, SpillBuffer *buffer, Text bytes, Error *error);

// Empties it, and returns what it had. The same thread.
SpillBuffer spill_detach(SpillStore *store, SpillBuffer *buffer);

// Gives all the bytes of a detached buffer, and frees it. Any thread.
MUST_USE bool spill_collect(SpillStore *store, SpillBuffer *detached, Buffer *bytes, Error *error);
