// JSON as spans of its own text. Nothing is built from it, so whatever a rewrite leaves alone is
// copied exactly, numbers of any size included.
#pragma once

#include "host/base/arena.h"
#include "host/base/buffer.h"

// The text of one value. No bytes at all is an absent value, and any value may safely be used as
// one of another kind. The items of text that json_parse has not checked end before any that is
// malformed.
typedef Text Json;

enum { JSON_MAX_DEPTH = 256 };

// Absent if the text is malformed or too deep. NaN and Infinity, which Python writes, are values.
Json json_parse(Text text);

static inline bool json_is_string(Json value) {
    return value.size && *value.data == '"';
}

static inline bool json_is_array(Json value) {
    return value.size && *value.data == '[';
}

static inline bool json_is_object(Json value) {
    return value.size && *value.data == '{';
}

// The items of an array, or the members of an object.
typedef struct JsonItems {
    Text rest;
    bool has_keys;
    Json key;
    Json value;
} JsonItems;

JsonItems json_items(Json container);

// Sets `key` and `value`, unless none is left.
bool json_next(JsonItems *items);

Json json_member(Json object, const char *key);

// Whether it is a string with this content.
bool json_equals(Json string, const char *content);

bool json_differs_only_in_spaces(Json a, Json b);

// A string's content without its escapes. Empty for any other value.
MUST_USE const char *json_content(Json string, Arena *arena, Error *error);

// The same with its size, for content that may hold a NUL. One follows it too.
MUST_USE bool json_text(Json string, Arena *arena, Text *text, Error *error);

// False unless it is an integer that fits.
MUST_USE bool json_integer(Json number, int64_t *integer);

// `(JsonWriter){.out.memory = memory, .error = error}` is empty. It adds the commas. After a
// failure it writes nothing more.
typedef struct JsonWriter {
    Buffer out;
    Error *error;
    bool failed;
} JsonWriter;

// Whole values or members, or the opening or closing of an array or object.
void json_put(JsonWriter *writer, Text json);
void json_put_literal(JsonWriter *writer, const char *json);
void json_put_string(JsonWriter *writer, const char *content);
void json_put_key(JsonWriter *writer, Json key);
void json_put_member(JsonWriter *writer, Json key, Json value);

// Moves what was written into the arena, and frees the writer, also on failure.
MUST_USE bool json_finish(JsonWriter *writer, Arena *arena, Text *text);
