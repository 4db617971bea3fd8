// BITFILTER_SKIPPING=off: no file, part or page is passed over for what its metadata says.
#pragma once

#include "host/base/error.h"

bool skipping_is_on(void);

// Fails if the variable has a value that means nothing.
MUST_USE bool skipping_check(Error *error);
