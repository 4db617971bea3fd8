// What the bytes of one field stand for.
#pragma once

#include "host/format/csv/scan.h"
#include "host/format/text/column.h"

// How one input is written.
typedef struct Dialect {
    const TextOptions *options;
    CsvSyntax syntax;
    const char *line_end; // of its first row
    bool has_header;
    Text header_line;           // which is skipped where it comes again; empty if it is not
    size_t spare_fields;        // empty ones after each row, which are no columns
    const char *spare_line_end; // if the header has them too: their delimiters and `line_end`
    bool is_padded;             // a space follows each delimiter, so text is trimmed too
    bool holds_keys;

    // What its first lines suggest about later ones that break the rules.
    bool may_lack_quoting;
    bool guesses_comments;  // the user has not said what starts one
    bool has_comments;      // above the header
    bool starts_with_value; // the first column holds numbers, dates or the like
} Dialect;

// Whether some numbers may have a decimal comma.
static inline bool dialect_allows_decimal_comma(const Dialect *dialect) {
    return dialect->options->decimal_comma || dialect->syntax.delimiter == ';';
}

static inline ValueSyntax value_syntax(const Dialect *dialect) {
    return (ValueSyntax){.options = dialect->options,
                         .allows_decimal_comma = dialect_allows_decimal_comma(dialect),
                         .holds_keys = dialect->holds_keys,
                         .may_start_with_name = dialect->holds_keys && !dialect->has_header};
}

// As comments do, and values seldom.
static inline bool starts_like_remark(Text line) {
    return text_starts_with(line, "# ") || text_starts_with(line, "##");
}

// A field without its quotes.
typedef struct Content {
    Text text;
    bool was_quoted;
    bool is_encoded; // it has doubled quotes or escapes
} Content;

// A field that is not wholly and properly quoted stands for itself.
Content field_content(CsvSyntax syntax, Text field);

// Without its quotes, or the spaces inside and outside them.
static inline Text field_trimmed(CsvSyntax syntax, Text field) {
    return trim_spaces(field_content(syntax, field).text);
}

// Writes at most `content.text.size` bytes, without what encodes them, and returns their end.
char *content_copy(CsvSyntax syntax, Content content, char *out);

// As databases write NULL. Text that only looks like it is in quotes, or escaped.
static inline bool is_null_mark(Text field) {
    return field.size == 2 && field.data[0] == '\\' && field.data[1] == 'N';
}

// Sets `*value` to the trimmed content of a field that is not text. False if that means NULL.
bool field_value(const Dialect *dialect, Text field, Text *value);
