// One JSON value that has been checked, as its own text. No text at all is a missing key.
#pragma once

#include "host/format/text/cell_search.h"
#include "host/format/text/column.h"

static inline bool json_value_is_null(Text value) {
    return !value.size || value.data[0] == 'n';
}

static inline bool json_value_is_string(Text value) {
    return value.size && value.data[0] == '"';
}

ALWAYS_INLINE __m128i is_backslash(__m128i bytes, const void *unused) {
    (void)unused;
    return bytes_equal(bytes, '\\');
}

// One without escapes.
static inline bool json_value_is_plain_string(Text value) {
    return json_value_is_string(value) && cell_find(value, is_backslash, NULL) == value.size;
}

// What lies between a string's quotes; any other value is itself.
static inline Text json_value_inside(Text value) {
    return json_value_is_string(value) ? (Text){value.data + 1, value.size - 2} : value;
}

// The same without escapes, if it is short enough to be anything but text.
Text json_value_content(Text value, Respelled *room);

// Whether it is NULL in a column of text, and whether in any other.
bool json_value_is_null_text(Text value, const TextOptions *options);
bool json_value_is_missing(Text value, const TextOptions *options);

// What the column parses of it. A string keeps its quotes where it must not be taken for a number.
static inline Text json_value_to_parse(Text value, const TextColumn *column) {
    bool takes_strings =
        column->is_declared || type_is_temporal(column->type) || column->type.kind == TYPE_IPV4;
    return takes_strings ? json_value_inside(value) : value;
}

// For a value that is not missing, and a column that is neither text nor nested.
bool json_value_parse(const TextColumn *column, ValueSyntax syntax, Text value, Scalar *scalar);

// Whether --bad-rows takes it, in a column with a --type.
bool json_value_is_bad(const TextColumn *column, ValueSyntax syntax, Text value);

// Writes it without the spaces between its tokens, and returns the end.
char *json_value_compact(Text value, char *out);

// Writes what it is in a column of text: a string's content, or else its JSON. No more bytes than
// it has.
char *json_value_as_text(Text value, char *out);

// The items of an array, or the members of an object.
typedef struct JsonCursor {
    const char *at;
    bool has_keys;
    Text key; // with its quotes
    Text value;
} JsonCursor;

static inline JsonCursor json_cursor(Text container) {
    return (JsonCursor){.at = container.data + 1, .has_keys = container.data[0] == '{'};
}

bool json_cursor_next(JsonCursor *cursor);

// The string that `text` starts with.
Text json_leading_string(const char *text);
