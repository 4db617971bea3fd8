// Opens all the files that a job reads, ahead of it.
#pragma once

#include "host/engine/job.h"

// Fails unless each is a regular file with a name. Either way they need given_files_close.
MUST_USE bool job_files_open(const Job *job, Arena *arena, GivenFiles *files, Error *error);

// A folder may have more files than the usual limit allows.
void allow_many_descriptors(void);
