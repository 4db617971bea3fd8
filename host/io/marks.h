// What a file remembers of the changes to its columns. The marks lie in an extended attribute or,
// on a file system without those, in `.NAME.changes`. They hold a checksum of the file, and so
// lapse when another program writes it. An object's lie in its user metadata, which is fixed before
// its bytes are known and which any write replaces, so they hold no checksum.
#pragma once

#include "host/base/arena.h"
#include "host/io/renaming.h"

#define MARKS_ATTRIBUTE "user.bitfilter.changes"
#define MARKS_SUFFIX ".changes"
#define MARKS_METADATA "x-amz-meta-bitfilter-changes"

// Hashes of one change, and of the whole job that made it.
typedef struct FileMark {
    uint64_t change;
    uint64_t job;
} FileMark;

// ext4 has one block for all of a file's attributes.
enum { MOST_MARKS = 64 };

typedef struct FileMarks {
    size_t count;
    uint64_t contents;
    FileMark items[MOST_MARKS]; // the latest is last
} FileMarks;

// They may have lapsed.
MUST_USE bool marks_read(const char *path, FileMarks *marks, Error *error);

// Leaves none if they have. If there are any, it reads the whole file.
MUST_USE bool marks_verify(const char *path, FileMarks *marks, Memory *memory, Error *error);

// The oldest makes way if there is no room.
void marks_add(FileMarks *marks, FileMark mark);

// A file is emptied some time before it is deleted. This mark lets a later job finish that.
void marks_add_emptied(FileMarks *marks);
MUST_USE bool file_is_marked_emptied(const char *path, Memory *memory, bool *is_marked,
                                     Error *error);

// Before a file on disk is deleted.
void marks_remove(const char *path);

// Puts them on disk, for a finished file that is about to get its name.
MUST_USE bool marks_attach(FileMarks marks, const Renaming *file, Temporaries *temporaries,
                           Memory *memory, Error *error);

// For an object's metadata: as many of the latest as fit in `room` characters. It fails unless
// those of the last job do.
MUST_USE const char *marks_spell(const FileMarks *marks, size_t room, Arena *arena, Error *error);

// Of all a regular file's bytes, or an object's.
MUST_USE bool file_checksum(const char *path, Memory *memory, uint64_t *sum, Error *error);
