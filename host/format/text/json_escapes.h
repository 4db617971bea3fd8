// What the escapes in a JSON string stand for. Half of a surrogate pair becomes U+FFFD.
#pragma once

#include "host/base/common.h"

// Takes the escape that starts `rest`. Returns how many bytes it stands for, or 0 if it is
// malformed.
size_t json_take_escape(Text *rest, char bytes[4]);

// For what lies between the quotes of a well-formed string. Writes no more bytes than that has, and
// returns their end.
char *json_unescape(Text content, char *out);
