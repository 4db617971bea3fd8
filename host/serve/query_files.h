// Opens all the files that a job reads, ahead of it.
#pragma once

#include "host/query/query.h"

// Fails unless each is a regular file with a name. Either way they need given_files_close.
MUST_USE bool query_files_open(const Query *query, const ReadOptions *read, Arena *arena,
                               GivenFiles *files, Error *error);

// A folder may have more files than the usual limit allows.
void allow_many_descriptors(void);
