// Text keys compare by bytes, so one may fail to match text that looks just like it.
#pragma once

#include "host/base/common.h"

// What a field has that the eye misses, and how to mend it. NULL if nothing, or if it is in quotes.
const char *doubt_about_key(Text field);
