// Any number of byte strings that grow side by side. What exceeds a budget of memory waits in one
// nameless file.
#pragma once

#include "host/base/folder.h"

// A stretch of the file. It ends with a link to the one before, so memory holds only the last.
typedef struct Stretch {
    uint64_t offset;
    uint64_t size; // 0 for none
} Stretch;

// All zero is empty.
typedef struct Backlog {
    uint64_t size;
    Stretch last;
    Buffer held;          // the bytes after those in the file
    struct Backlog *next; // in the store's list
    bool is_listed;
} Backlog;

typedef struct BacklogStore {
    // The caller sets these, and zeroes the rest.
    Folder *folder; // where the file is made
    Memory *memory;
    size_t budget;

    size_t held;
    Backlog *holders;
    bool has_file;
    int file;
    uint64_t file_size;
} BacklogStore;

// One thread at a time. A backlog that has been appended to must not move.
MUST_USE bool backlog_append(BacklogStore *store, Backlog *backlog, Text bytes, Error *error);

// Empties it, and returns what it had. The same thread.
Backlog backlog_detach(BacklogStore *store, Backlog *backlog);

// Gives all the bytes of a detached backlog, and frees it. Any thread.
MUST_USE bool backlog_collect(const BacklogStore *store, Backlog *detached, Buffer *bytes,
                              Error *error);

// Each backlog's `held` is the caller's to free.
void backlog_store_close(BacklogStore *store);
