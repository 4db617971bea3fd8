// What sources and sinks both do with a file descriptor.
#pragma once

#include <sys/stat.h>

#include "host/base/environment.h"
#include "host/base/error.h"

// Writes every byte, waiting if the descriptor does not. Sets errno if it fails.
MUST_USE bool descriptor_write(int descriptor, const void *data, size_t size);
MUST_USE bool descriptor_write_at(int descriptor, const void *data, size_t size, uint64_t offset);

// Locks a file that is open for writing, until the descriptor closes. This lock works over NFS, and
// is not that of flock(1), which a script may hold around the command. Sets errno if it fails.
MUST_USE bool descriptor_lock(int descriptor, bool waits);

// Has a folder's entries reach the disk, or all of its file system. Sets errno if it fails.
MUST_USE bool folder_sync_entries(const char *path, bool whole_file_system);

// Lets a pipe hold more, so that its ends wake each other less often. Harmless on other files.
void descriptor_enlarge_pipe(int descriptor);

// Before any thread starts: has the kernel make room for so many. Among threads, each doubling of
// its table waits for every core, which takes many milliseconds.
void descriptors_expect(unsigned count);

enum { DESCRIPTOR_USES = 4 };

// How many descriptors one kind of use may hold. A job has up to four: files being read, files
// opened ahead, one for each thread, and whatever libraries take.
unsigned descriptor_share(void);

// The same while `given` files are held open for the job.
unsigned descriptor_share_beside(size_t given);

// For a process that is about to end: its devices are then released after it has, not while its
// parent waits. Where the system forbids that, nothing changes.
void descriptors_release_devices_later(void);

// Whether its file system keeps files in memory, as tmpfs does.
bool folder_is_in_memory(const char *path);

// A nameless file in the scratch folder, for this user alone to write and read.
MUST_USE bool descriptor_open_scratch(int *descriptor, Error *error);

// Whether two looks at a file show the same contents, as far as its size and time tell.
bool file_is_unchanged(const struct stat *old, const struct stat *now);
