// Looking into folders, wherever they are: on this machine, or in S3, where a prefix is a folder. A
// web server has none. source.h opens the files of all three. Errors from here name the path.
#pragma once

#include "host/base/arena.h"
#include "host/io/url.h"

typedef struct StoreEntry {
    const char *path; // the folder's, a slash and the name
    const char *name; // the end of the path; a folder's has no slash after it
    bool is_folder;
    uint64_t size;
} StoreEntry;

// Zero is empty.
typedef struct StoreEntries {
    StoreEntry *items;
    size_t count;
} StoreEntries;

// The most entries that one request brings.
enum { STORE_PAGE_ENTRIES = 1000 };

// Zero asks for all that lies in the folder itself.
typedef struct ListOptions {
    const char *start;   // only names that start with this
    const char *after;   // only names that come after this, in byte order
    bool descends;       // only in S3: the files at every depth, named like `a/b/c`, and no folders
    size_t enough;       // if not 0, it may stop once it has this many
    bool is_remembered;  // the job's earlier answer to the same question will do
    bool may_be_refused; // which then counts as no entries
} ListOptions;

// Appends the entries, in byte order of name. A folder that is not there has none. An object that
// is listed is pinned to that version, and then opens without a request.
MUST_USE bool store_list(const char *folder, ListOptions options, Arena *arena,
                         StoreEntries *entries, Error *error);

// Whether there is a file or an object at the path. An object is then pinned.
MUST_USE bool store_has_file(const char *path, bool *exists, Error *error);

// How many threads are worth starting for work that mostly waits for the store of this path.
// `threads` is the number for work that computes.
unsigned store_waiting_threads(const char *path, unsigned threads);
