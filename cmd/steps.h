// The values of the options that name a key file or add a column.
#pragma once

#include "host/engine/job.h"

// Appends a step. `form` is how its value should look, for errors.
MUST_USE bool add_step(Job *job, StepKind kind, const char *value, const char *form, Arena *arena,
                       Error *error);
