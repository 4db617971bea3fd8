// JSON Lines: an object for each row.
#pragma once

#include "host/format/format.h"

extern const Format format_jsonl;
