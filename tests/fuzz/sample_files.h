// Files for the paths that a question names, none of which is opened.
#pragma once

#include "tests/fuzz/trial.h"

// Gives each file a descriptor that lasts as long as the process. It is of the table in data/v1
// whose name is in its path, in the format of the path's extension.
void attach_samples(GivenFiles *files);
