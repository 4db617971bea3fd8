// An output folder. It is built under a hidden name beside its own, and appears whole or not at
// all. The errors here name the folder or the file in it.
#pragma once

#include "host/base/sink.h"

typedef struct Folder Folder;

// `path` must not exist. It is borrowed.
MUST_USE Folder *folder_open(const char *path, Temporaries *temporaries, Memory *memory,
                             Error *error);

// Removes a folder that was not published, with all that it holds.
void folder_close(Folder *folder);

// Makes a new file, and the subfolders that lead to it: `name` is like "a=1/b=2/part.csv". Any
// thread may call it. The sink holds a descriptor only while it writes, so there can be any number.
// It needs sink_finish and sink_close, but not sink_publish.
MUST_USE Sink *folder_add_file(Folder *folder, const char *name, Compression compression,
                               Error *error);

// As the user gave it.
const char *folder_name(const Folder *folder);

// A nameless file on the folder's own disk, to write and read. Close it before publishing.
MUST_USE bool folder_open_scratch(Folder *folder, int *descriptor, Error *error);

// Once all its sinks are finished: has it reach the disk, and says how it gets its name.
MUST_USE bool folder_sync(const Folder *folder, Error *error);
Renaming folder_renaming(const Folder *folder);
