// The host's routines from strings to a string.
#pragma once

#include "host/expr/functions/host_call.h"

TextWriter write_trimmed, write_left_trimmed, write_right_trimmed;
TextWriter write_concatenated, write_replaced, write_part, write_sha256;

// For regexp_extract and regexp_replace. The arguments are the text and its replacement, and the
// node's `low` is a RewriteMode.
MUST_USE bool rewrite_rows(HostCall *call, Vector *out);
TextWriter write_rewritten;
