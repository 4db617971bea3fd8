// What the bytes of one field stand for.
#pragma once

#include "host/format/reader.h"

// How one input is written.
typedef struct Dialect {
    const TextOptions *options;
    char delimiter;
    const char *line_end; // of its first row
    bool has_header;
    bool is_padded; // a space follows each delimiter, so text is trimmed too
} Dialect;

// Whether some numbers may have a decimal comma.
static inline bool dialect_allows_decimal_comma(const Dialect *dialect) {
    return dialect->options->decimal_comma || dialect->delimiter == ';';
}

// The points of an IPv4 address are no decimal marks.
static inline bool takes_decimal_mark(Type type) {
    return type_is_number(type) && type.kind != TYPE_IPV4;
}

static inline bool is_space(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline bool text_holds(Text text, char byte) {
    return memchr(text.data, byte, text.size);
}

static inline Text trim_spaces(Text text) {
    while (text.size && is_space(text.data[0]))
        text = (Text){text.data + 1, text.size - 1};
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

// A field without its quotes.
typedef struct Content {
    Text text;
    bool was_quoted;
    bool has_doubled_quotes;
} Content;

// A field that is not wholly and properly quoted stands for itself.
Content field_content(Text field);

// Without its quotes, or the spaces inside and outside them.
static inline Text field_trimmed(Text field) {
    return trim_spaces(field_content(field).text);
}

// Writes at most `content.text.size` bytes, with doubled quotes made single, and returns their end.
char *content_copy(Content content, char *out);

// Whether --null names this text.
bool is_null_word(const Dialect *dialect, Text text);

// Sets `*value` to the trimmed content of a field that is not text. False if that means NULL.
bool field_value(const Dialect *dialect, Text field, Text *value);

// The start of some text, fit for a message.
typedef struct Excerpt {
    char text[64];
} Excerpt;

Excerpt excerpt(Text text);
