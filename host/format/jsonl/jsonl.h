// JSON Lines: an object for each row.
#pragma once

#include "host/format/format.h"

extern const Format format_jsonl;

// An object, alone or in an array. It is no magic number, since a bitmap can start so.
bool starts_like_json(Text start);
