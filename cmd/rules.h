// Rules from the command line and from files.
#pragma once

#include "host/engine/job.h"

// Appends `NAME=EXPR`, which was written at `place`.
MUST_USE bool add_rule(Job *job, const char *text, const char *place, Arena *arena, Error *error);

// Appends the rule of each line that is neither blank nor a `#` comment.
MUST_USE bool add_rules_of_file(Job *job, const char *path, Arena *arena, Error *error);
