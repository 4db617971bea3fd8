#include "host/format/csv/field.h"

Content field_content(Text field) {
    Content itself = {.text = field};
    Text quoted = trim_spaces(field);
    if (quoted.size < 2 || quoted.data[0] != '"' || quoted.data[quoted.size - 1] != '"')
        return itself;
    Content content = {.text = {quoted.data + 1, quoted.size - 2}, .was_quoted = true};
    const char *end = content.text.data + content.text.size;
    for (const char *at = content.text.data; (at = memchr(at, '"', (size_t)(end - at))); at += 2) {
        if (at + 1 == end || at[1] != '"')
            return itself;
        content.has_doubled_quotes = true;
    }
    return content;
}

char *content_copy(Content content, char *out) {
    if (!content.has_doubled_quotes)
        return mempcpy(out, content.text.data, content.text.size);
    for (size_t at = 0; at < content.text.size; at += content.text.data[at] == '"' ? 2 : 1)
        *out++ = content.text.data[at];
    return out;
}

static bool is_among(Text text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text_compare(text, text_of(words[i])) == 0)
            return true;
    return false;
}

bool is_null_word(const Dialect *dialect, Text text) {
    return is_among(text, dialect->options->null_words, dialect->options->null_word_count);
}

bool field_value(const Dialect *dialect, Text field, Text *value) {
    static const char *const usual_words[] = {"NA", "N/A", "NULL", "\\N"};
    *value = field_trimmed(field);
    if (value->size == 0 || is_null_word(dialect, *value))
        return false;
    return value->data[0] <= '9' || !is_among(*value, usual_words, COUNT_OF(usual_words));
}

Excerpt excerpt(Text text) {
    static const char ellipsis[] = "...";
    Excerpt shown = {{0}};
    size_t size = MIN(text.size, sizeof shown.text - sizeof ellipsis);
    while (size > 0 && size < text.size && (text.data[size] & 0xC0) == 0x80)
        size--;
    for (size_t i = 0; i < size; i++)
        shown.text[i] = (unsigned char)text.data[i] < ' ' ? '?' : text.data[i];
    if (size < text.size)
        memcpy(shown.text + size, ellipsis, sizeof ellipsis);
    return shown;
}
