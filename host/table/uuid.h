// UUIDs, which formats store as 16 bytes and bitfilter reads as their text.
#pragma once

#include "host/base/common.h"

enum { UUID_BYTES = 16, UUID_TEXT_BYTES = 36 };

// Writes UUID_TEXT_BYTES characters for each.
void uuids_print(const char *stored, size_t count, char *out);

// Writes UUID_BYTES, if the text has a UUID's digits and dashes.
MUST_USE bool uuid_parse(Text text, char *out);
