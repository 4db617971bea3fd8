// The spellings of ISO 8601 that only a literal may have. In data, `20240131` is a number.
#pragma once

#include "host/table/value_parse.h"

// As parse_moment. A date may also lack its dashes, and the time after a date may lack its colons
// or its minutes, have a decimal comma, or be 24:00.
bool parse_time_literal(Text text, Moment *moment);
