// Which files a folder stands for.
#pragma once

#include "host/engine/job.h"

bool is_folder(const char *path);

// Appends the data files under `folder`, in byte order of path, and fails if there are none. The
// job's `outputs` are not data.
MUST_USE bool list_folder(const char *folder, Names outputs, Arena *arena, Names *files,
                          Error *error);
