// What the values of some rows show about their keys' types.
#pragma once

#include "host/format/jsonl/rows.h"

// For rows that were found while `keys` learned. `block` is their part's number.
MUST_USE bool json_gather_evidence(JsonKeys *keys, const JsonRows *rows, uint64_t block,
                                   ValueSyntax syntax, Arena *scratch, Error *error);

// Adds the keys that had a value. The result does not depend on the order of merging, but for the
// keys' numbers.
MUST_USE bool json_merge_evidence(JsonKeys *keys, const JsonKeys *more, Arena *scratch,
                                  Error *error);
