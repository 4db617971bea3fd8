// Which files a folder stands for.
#pragma once

#include "host/query/query.h"

// Here and below, a prefix in S3 is a folder.
bool is_folder(const char *path);

// Appends the data files under `folder`, in byte order of path, and fails if there are none. The
// job's `outputs` are not data.
MUST_USE bool list_folder(const char *folder, Names outputs, Arena *arena, Names *files,
                          Error *error);

// The same, but of a prefix without the partitions that an optional filter rules out.
MUST_USE bool list_folder_filtered(const char *folder, Names outputs,
                                   struct PartitionFilter *filter, Arena *arena, Names *files,
                                   Error *error);

// As list_folder, for a folder that may have none. The files of appends that have not finished,
// which are never data, go to `unfinished`.
MUST_USE bool list_folder_with_appends(const char *folder, Arena *arena, Names *files,
                                       Names *unfinished, Error *error);

// The markers of the appends to it that have not finished.
MUST_USE bool folder_list_appends(const char *folder, Arena *arena, Names *markers, Error *error);

// Whether a folder of this name, which ends at a slash if not before, is left out.
bool name_is_hidden(const char *name);

// For a partition whose key starts with _. It is false.
bool refuse_partition_beside_files(Text folder, Error *error);

// Whether a file at `path`, which need not exist, would be among the folder's.
bool folder_would_list(const char *folder, const char *path);
