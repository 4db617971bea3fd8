// A prefix that the shards of one job write into, so that they need no shared disk. It is marked as
// unfinished from its opening to its closing. Meanwhile a shard with --partition-by adds objects
// that are named after its number, so that a second try replaces those of the first.
#pragma once

#include "host/base/memory.h"

// `step` is the argument of --shard-folder.
MUST_USE bool shard_folder_step(const char *step, const char *url, Memory *memory, Error *error);
