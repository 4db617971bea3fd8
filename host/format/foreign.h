// Formats that bitfilter does not read, and that would otherwise be taken for delimited text.
#pragma once

#include "host/base/error.h"

// Fails, and says what to do, if an input that starts like this is one of them.
MUST_USE bool refuse_foreign_format(Text start, Error *error);
