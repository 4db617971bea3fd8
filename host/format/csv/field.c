#include "host/format/csv/field.h"

static Content escaped_content(CsvSyntax syntax, Text field, Text inner) {
    Content itself = {.text = field, .is_encoded = true};
    for (size_t at = 0; at < inner.size; at++) {
        char byte = inner.data[at];
        if (byte != syntax.quote && byte != syntax.escape)
            continue;
        at++;
        if (at == inner.size || (byte == syntax.quote && inner.data[at] != syntax.quote))
            return itself;
    }
    return inner.data ? (Content){.text = inner, .was_quoted = true, .is_encoded = true} : itself;
}

Content field_content(CsvSyntax syntax, Text field) {
    Text quoted = trim_spaces(field);
    Text inner = {0};
    if (quoted.size >= 2 && quoted.data[0] == syntax.quote &&
        quoted.data[quoted.size - 1] == syntax.quote)
        inner = (Text){quoted.data + 1, quoted.size - 2};
    if (__builtin_expect(syntax.escape != NO_CHARACTER, 0) && text_holds(field, syntax.escape))
        return escaped_content(syntax, field, inner);
    if (!inner.data)
        return (Content){.text = field};
    Content content = {.text = inner, .was_quoted = true};
    const char *end = inner.data + inner.size;
    for (const char *at = inner.data; (at = memchr(at, syntax.quote, (size_t)(end - at)));
         at += 2) {
        if (at + 1 == end || at[1] != syntax.quote)
            return (Content){.text = field};
        content.is_encoded = true;
    }
    return content;
}

// What an escape and the byte after it stand for, or 0 if that is the two of them.
static char unescaped(CsvSyntax syntax, bool in_quotes, char byte) {
    if (byte == syntax.quote || byte == syntax.escape || byte == syntax.delimiter ||
        byte == syntax.comment || byte == '\n' || byte == '\r')
        return byte;
    // As databases dump tab-separated text.
    if (syntax.delimiter != '\t' || syntax.escape != '\\' || in_quotes)
        return 0;
    return (char)(byte == 't' ? '\t' : byte == 'n' ? '\n' : byte == 'r' ? '\r' : 0);
}

char *content_copy(CsvSyntax syntax, Content content, char *out) {
    if (!content.is_encoded)
        return mempcpy(out, content.text.data, content.text.size);
    const char *end = content.text.data + content.text.size;
    for (const char *at = content.text.data; at < end; at++) {
        char byte = *at;
        if (byte == syntax.escape && at + 1 < end && unescaped(syntax, content.was_quoted, at[1]))
            byte = unescaped(syntax, content.was_quoted, *++at);
        else
            at += byte == syntax.quote && content.was_quoted;
        *out++ = byte;
    }
    return out;
}

bool field_value(const Dialect *dialect, Text field, Text *value) {
    // Most values are bare numbers.
    bool is_bare = field.size && field.data[0] >= '0' && field.data[0] <= '9' &&
                   field.data[0] != dialect->syntax.quote;
    *value = is_bare ? trim_spaces(field) : field_trimmed(dialect->syntax, field);
    if (value->size == 0 || is_null_word(dialect->options, *value))
        return false;
    return value->data[0] <= '9' || !is_usual_null(*value);
}
