// Values as JSON.
#pragma once

#include "host/format/text/cells.h"

// Whether the type's standard text is JSON as it is. A float's is, if the float is finite.
static inline bool is_bare_in_json(Type type) {
    return type.kind == TYPE_BOOL || (type_is_number(type) && type.kind != TYPE_IPV4);
}

// A float whose text ends in a letter is NaN or infinite, which JSON has no number for.
static inline bool float_text_is_finite(Text text) {
    return text.data[text.size - 1] <= '9';
}

// At least the bytes that json_print_string takes for a cell, apart from CELL_SLACK.
size_t json_string_bound(Text cell);

// Quotes and escapes a cell, and returns the end. A byte that is not UTF-8 becomes U+FFFD.
char *json_print_string(char *out, Text cell);

// Fills `cells` with the JSON of the `count` rows from `first` on.
MUST_USE bool json_print_nested(const NestedReader *reader, uint32_t first, uint32_t count,
                                Text *cells, Arena *arena, Error *error);
