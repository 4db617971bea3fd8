#include "host/format/metadata/json.h"

#include "host/format/text/json_escapes.h"
#include "host/table/value_parse.h"

// ---- Finding where values end

static void advance(Text *rest, size_t size) {
    *rest = (Text){rest->data + size, rest->size - size};
}

static bool is_among(char character, const char *set) {
    return character && strchr(set, character);
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_space(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static void skip_spaces(Text *rest) {
    while (rest->size && is_space(*rest->data))
        advance(rest, 1);
}

static bool take_exactly(Text *rest, const char *expected) {
    size_t size = strlen(expected);
    TRY(rest->size >= size && memcmp(rest->data, expected, size) == 0);
    advance(rest, size);
    return true;
}

static bool take(Text *rest, const char *expected) {
    skip_spaces(rest);
    return take_exactly(rest, expected);
}

// One byte or escape of a string. Returns how many bytes it stands for, or 0 if it is malformed.
static size_t take_character(Text *rest, char bytes[4]) {
    TRY(rest->size > 1);
    if (*rest->data == '\\')
        return json_take_escape(rest, bytes);
    *bytes = *rest->data;
    advance(rest, 1);
    return 1;
}

static bool skip_string(Text *rest) {
    char bytes[4];
    TRY(take(rest, "\""));
    for (;;) {
        size_t plain = 0;
        while (plain < rest->size && rest->data[plain] != '"' && rest->data[plain] != '\\')
            plain++;
        advance(rest, plain);
        if (take_exactly(rest, "\""))
            return true;
        TRY(take_character(rest, bytes));
    }
}

static bool skip_scalar(Text *rest) {
    static const char *const words[] = {"null", "true", "false", "NaN", "Infinity", "-Infinity"};
    TRY(rest->size);
    for (size_t i = 0; !is_digit(*rest->data) && i < COUNT_OF(words); i++)
        if (take_exactly(rest, words[i]))
            return true;
    TRY(is_digit(*rest->data) || *rest->data == '-');
    while (rest->size && (is_digit(*rest->data) || is_among(*rest->data, "+-.eE")))
        advance(rest, 1);
    return true;
}

static bool skip_value(Text *rest, unsigned depth) {
    bool has_keys = take(rest, "{");
    if (!has_keys && !take(rest, "["))
        return json_is_string(*rest) ? skip_string(rest) : skip_scalar(rest);
    TRY(depth < JSON_MAX_DEPTH);
    const char *closing = has_keys ? "}" : "]";
    if (take(rest, closing))
        return true;
    do
        TRY((!has_keys || (skip_string(rest) && take(rest, ":"))) && skip_value(rest, depth + 1));
    while (take(rest, ","));
    return take(rest, closing);
}

static Json take_value(Text *rest) {
    skip_spaces(rest);
    const char *start = rest->data;
    return skip_value(rest, 0) ? (Json){start, (size_t)(rest->data - start)} : (Json){0};
}

// ---- Reading

Json json_parse(Text text) {
    if (!text.size)
        return (Json){0};
    Json value = take_value(&text);
    skip_spaces(&text);
    return text.size ? (Json){0} : value;
}

// What follows the first character of a string, array or object.
static Text inside(Json value) {
    return (Text){value.data + 1, value.size - 1};
}

JsonItems json_items(Json container) {
    bool has_keys = json_is_object(container);
    return (JsonItems){has_keys || json_is_array(container) ? inside(container) : text_of(""),
                       .has_keys = has_keys};
}

bool json_next(JsonItems *items) {
    take(&items->rest, ",");
    if (items->has_keys) {
        items->key = take_value(&items->rest);
        TRY(json_is_string(items->key) && take(&items->rest, ":"));
    }
    items->value = take_value(&items->rest);
    return items->value.size;
}

Json json_member(Json object, const char *key) {
    for (JsonItems members = json_items(object); json_next(&members);)
        if (json_equals(members.key, key))
            return members.value;
    return (Json){0};
}

bool json_equals(Json string, const char *content) {
    TRY(json_is_string(string));
    Text rest = inside(string), expected = text_of(content);
    char bytes[4];
    for (size_t size; (size = take_character(&rest, bytes)); advance(&expected, size))
        TRY(size <= expected.size && memcmp(bytes, expected.data, size) == 0);
    return !expected.size;
}

bool json_differs_only_in_spaces(Json a, Json b) {
    TRY(a.size && b.size && *a.data == *b.data);
    if (!json_is_array(a) && !json_is_object(a))
        return text_compare(a, b) == 0;
    JsonItems ours = json_items(a), theirs = json_items(b);
    while (json_next(&ours))
        TRY(json_next(&theirs) && text_compare(ours.key, theirs.key) == 0 &&
            json_differs_only_in_spaces(ours.value, theirs.value));
    return !json_next(&theirs);
}

bool json_text(Json string, Arena *arena, Text *text, Error *error) {
    *text = text_of("");
    if (!json_is_string(string))
        return true;
    char *content = arena_allocate(arena, string.size, 1, error);
    TRY(content);
    char *end = json_unescape((Text){string.data + 1, string.size - 2}, content);
    *end = '\0';
    *text = (Text){content, (size_t)(end - content)};
    return true;
}

const char *json_content(Json string, Arena *arena, Error *error) {
    Text text;
    return json_text(string, arena, &text, error) ? text.data : NULL;
}

bool json_integer(Json number, int64_t *integer) {
    Int128 wide = 0;
    TRY(number.size && parse_integer(number, &wide));
    *integer = (int64_t)wide;
    return *integer == wide;
}

// ---- Writing

static void append(JsonWriter *writer, Text text) {
    writer->failed =
        writer->failed || !buffer_append(&writer->out, text.data, text.size, writer->error);
}

void json_put(JsonWriter *writer, Text json) {
    const Buffer *out = &writer->out;
    if (out->size && !is_among(out->data[out->size - 1], "[{:") && !is_among(*json.data, "]}"))
        append(writer, text_of(","));
    append(writer, json);
}

void json_put_literal(JsonWriter *writer, const char *json) {
    json_put(writer, text_of(json));
}

void json_put_string(JsonWriter *writer, const char *content) {
    json_put_literal(writer, "\"");
    for (; *content; content++) {
        uint8_t byte = (uint8_t)*content;
        char escape[] = {
            '\\', 'u', '0', '0', "01234567"[byte / 16 % 8], "0123456789abcdef"[byte % 16]};
        bool is_bare = byte >= ' ' && byte != '"' && byte != '\\';
        append(writer, is_bare ? (Text){content, 1} : (Text){escape, sizeof escape});
    }
    append(writer, text_of("\""));
}

void json_put_key(JsonWriter *writer, Json key) {
    json_put(writer, key);
    append(writer, text_of(":"));
}

void json_put_member(JsonWriter *writer, Json key, Json value) {
    json_put_key(writer, key);
    json_put(writer, value);
}

bool json_finish(JsonWriter *writer, Arena *arena, Text *text) {
    *text = (Text){writer->out.data, writer->out.size};
    text->data = writer->failed ? NULL : arena_copy(arena, *text, writer->error);
    buffer_free(&writer->out);
    return text->data;
}
