// What a short piece of text looks like.
#pragma once

#include "host/format/reader.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static inline bool is_space(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline bool text_holds(Text text, char byte) {
    return text.size && memchr(text.data, byte, text.size);
}

// In any letter case.
bool text_is_one_of(Text text, const char *const *words, size_t count);

static inline Text trim_spaces(Text text) {
    while (text.size && is_space(text.data[0]))
        text = (Text){text.data + 1, text.size - 1};
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

// Whether --null names this text.
bool is_null_word(const TextOptions *options, Text text);

// `NA`, `N/A`, `NULL` or `\N`, which are NULL in a column that is otherwise not text.
bool is_usual_null(Text text);

// Empty, `n/a`, `-` and the like.
bool is_missing_word(Text text);

// What a cell looks like, in any spelling.
typedef enum CellKind {
    CELL_BLANK, // or a word for a missing value
    CELL_WORD,
    CELL_NUMBER, // from here on they are values, which are seldom names
    CELL_MOMENT,
    CELL_TRUTH,
    CELL_ADDRESS, // of a host, a mailbox or a web page
    CELL_KINDS,
} CellKind;

CellKind cell_kind(Text text);

bool is_totals_label(Text text);

// The start of some text, fit for a message.
typedef struct FieldExcerpt {
    char text[64];
} FieldExcerpt;

FieldExcerpt excerpt(Text text);
