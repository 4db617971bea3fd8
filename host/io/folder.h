// An output folder. Its files are written under a hidden name, and appear all together or not at
// all; for one in S3, see output_prefix.h. The errors here name the folder or the file in it.
#pragma once

#include "host/base/arena.h"
#include "host/io/sink.h"

typedef struct Folder Folder;

// While an append moves its files into place, the folder holds a locked file of this name and then
// the files' stem. As long as that is there, those files are not part of the table.
#define APPEND_MARKER ".appending-"

// `path` is borrowed. It must not exist, unless the job `appends` to it.
MUST_USE Folder *folder_open(const char *path, bool appends, Temporaries *temporaries,
                             Memory *memory, Error *error);

// The same for shard `number` of `count`, which may also share a prefix: see shard_folder.h.
MUST_USE Folder *folder_open_as_shard(const char *path, bool appends, uint32_t number,
                                      uint32_t count, Temporaries *temporaries, Memory *memory,
                                      Error *error);

// Removes a folder that was not published, with all that it holds.
void folder_close(Folder *folder);

// Makes a new file, and the subfolders that lead to it: `name` is like "a=1/b=2/part.csv". Any
// thread may call it. The sink holds a descriptor only while it writes, so there can be any number.
// It needs sink_finish and sink_close, but not sink_publish.
MUST_USE Sink *folder_add_file(Folder *folder, const char *name, Compression compression,
                               Error *error);

// What the name of each file starts with. An append's is unique, and sorts after earlier ones.
const char *folder_file_stem(const Folder *folder);

// Whether an append has added any.
bool folder_has_files(const Folder *folder);

// As the user gave it.
const char *folder_name(const Folder *folder);

// Whether it is on a disk, and not in S3.
bool folder_is_local(const Folder *folder);

// A nameless file on a local folder's own disk, to write and read. Close it before publishing.
MUST_USE bool folder_open_scratch(Folder *folder, int *descriptor, Error *error);

// Once all its sinks are finished: lists the renamings that publish it, with room for `spare` more
// after them. With `syncs`, and always for an append, its files reach the disk first.
MUST_USE Renaming *folder_get_ready(Folder *folder, bool syncs, size_t spare, size_t *count,
                                    Error *error);
