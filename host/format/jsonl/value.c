#include "host/format/jsonl/value.h"

#include "host/format/text/bad_rows.h"
#include "host/format/text/json_escapes.h"

Text json_value_content(Text value, Respelled *room) {
    Text inside = json_value_inside(value);
    if (inside.size > RESPELLED_MAX || !json_value_is_string(value) ||
        json_value_is_plain_string(value))
        return inside;
    return (Text){room->text, (size_t)(json_unescape(inside, room->text) - room->text)};
}

bool json_value_is_null_text(Text value, const TextOptions *options) {
    Respelled room;
    return json_value_is_null(value) ||
           (options->null_word_count && is_null_word(options, json_value_content(value, &room)));
}

bool json_value_is_missing(Text value, const TextOptions *options) {
    Respelled room;
    return json_value_is_null_text(value, options) ||
           (json_value_is_string(value) &&
            (value.size == 2 || ((value.data[1] == 'N' || value.data[1] == '\\') &&
                                 is_usual_null(json_value_content(value, &room)))));
}

bool json_value_parse(const TextColumn *column, ValueSyntax syntax, Text value, Scalar *scalar) {
    Respelled room;
    bool is_unquoted = json_value_to_parse(value, column).size < value.size;
    return column_parse(column, syntax, is_unquoted ? json_value_content(value, &room) : value,
                        scalar);
}

bool json_value_is_bad(const TextColumn *column, ValueSyntax syntax, Text value) {
    Respelled room;
    return !json_value_is_missing(value, syntax.options) &&
           is_misfit(column, syntax, json_value_content(value, &room));
}

// Text that has been checked is sure to hold what is sought.
ALWAYS_INLINE const char *find(const char *at, ByteTest *test) {
    return at + cell_find((Text){at, SIZE_MAX}, test, NULL);
}

ALWAYS_INLINE __m128i interrupts_string(__m128i bytes, const void *unused) {
    (void)unused;
    return bytes_equal(bytes, '"') | bytes_equal(bytes, '\\');
}

ALWAYS_INLINE __m128i changes_nesting(__m128i bytes, const void *unused) {
    (void)unused;
    __m128i as_braces = bytes | _mm_set1_epi8('{' ^ '[');
    return bytes_equal(bytes, '"') | bytes_equal(as_braces, '{') | bytes_equal(as_braces, '}');
}

ALWAYS_INLINE __m128i ends_scalar(__m128i bytes, const void *unused) {
    (void)unused;
    return _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ' + 1)) | bytes_equal(bytes, ',') |
           bytes_equal(bytes, '}') | bytes_equal(bytes, ']');
}

Text json_leading_string(const char *text) {
    const char *at = find(text + 1, interrupts_string);
    while (*at == '\\')
        at = find(at + 2, interrupts_string);
    return (Text){text, (size_t)(at + 1 - text)};
}

static Text leading_value(const char *text) {
    if (*text == '"')
        return json_leading_string(text);
    if (*text != '{' && *text != '[')
        return (Text){text, (size_t)(find(text, ends_scalar) - text)};
    const char *at = text + 1;
    for (int depth = 1; depth;) {
        at = find(at, changes_nesting);
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at += *at == '"' ? json_leading_string(at).size : 1;
    }
    return (Text){text, (size_t)(at - text)};
}

static const char *skip_separators(const char *at) {
    while (*at <= ' ' || *at == ',' || *at == ':')
        at++;
    return at;
}

bool json_cursor_next(JsonCursor *cursor) {
    const char *at = skip_separators(cursor->at);
    TRY(*at != '}' && *at != ']');
    if (cursor->has_keys) {
        cursor->key = json_leading_string(at);
        at = skip_separators(at + cursor->key.size);
    }
    cursor->value = leading_value(at);
    cursor->at = at + cursor->value.size;
    return true;
}

char *json_value_compact(Text value, char *out) {
    for (const char *at = value.data, *end = at + value.size; at < end;) {
        size_t size = *at == '"' ? json_leading_string(at).size : 1;
        if (size > 1)
            out = mempcpy(out, at, size);
        else if (*at > ' ')
            *out++ = *at;
        at += size;
    }
    return out;
}

char *json_value_as_text(Text value, char *out) {
    return json_value_is_string(value) ? json_unescape(json_value_inside(value), out)
                                       : json_value_compact(value, out);
}
