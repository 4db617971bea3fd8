// Copies on disk of the inputs that are pipes, for a job that reads its inputs more than once.
#pragma once

#include "host/query/query.h"

// Reads each such path to its end. The copies, for ReadOptions, last as long as the arena.
MUST_USE bool copy_pipes(Names paths, Arena *arena, GivenFiles *copies, Error *error);
