// Base64 with padding, as in RFC 4648.
#pragma once

#include "host/base/arena.h"

MUST_USE bool base64_encode(Text bytes, Arena *arena, Text *text, Error *error);

// It stops at the first character that is not a digit of base64.
MUST_USE bool base64_decode(Text text, Arena *arena, Text *bytes, Error *error);
