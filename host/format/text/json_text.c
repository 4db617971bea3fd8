#include "host/format/text/json_text.h"

#include <utf8proc.h>

#include "host/format/text/cell_search.h"
#include "host/table/value_print.h"

// ---- Strings

// Bytes above 127 are negative here, so those that UTF-8 must account for are found too.
ALWAYS_INLINE __m128i needs_care(__m128i bytes, const void *unused) {
    (void)unused;
    return _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) | bytes_equal(bytes, '"') |
           bytes_equal(bytes, '\\');
}

enum { LONGEST_ESCAPE = sizeof "\\u0000" - 1 };

// Writes the first character of `text`, and returns how many of its bytes that took.
static size_t escape_character(char **out, Text text) {
    static const char plain[] = "\"\\\n\r\t\b\f";
    static const char escaped[] = "\"\\nrtbf";
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (bytes[0] > 127) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate(bytes, (utf8proc_ssize_t)text.size, &point);
        *out = size > 0 ? mempcpy(*out, bytes, (size_t)size) : stpcpy(*out, "\\ufffd");
        return size > 0 ? (size_t)size : 1;
    }
    const char *known = bytes[0] ? strchr(plain, bytes[0]) : NULL;
    char *end = stpcpy(*out, known ? "\\" : bytes[0] < 16 ? "\\u000" : "\\u001");
    *end = *(known ? &escaped[known - plain] : &"0123456789abcdef"[bytes[0] % 16]);
    *out = end + 1;
    return 1;
}

char *json_print_string(char *out, Text cell) {
    Text text = cell;
    *out++ = '"';
    for (;;) {
        size_t done = cell_find(text, needs_care, NULL);
        out = cell_copy(out, (Text){text.data, done}, CELL_SLACK);
        if (done == text.size)
            break;
        done += escape_character(&out, (Text){text.data + done, text.size - done});
        text = (Text){text.data + done, text.size - done};
    }
    *out++ = '"';
    return out;
}

size_t json_string_bound(Text cell) {
    size_t safe = cell_find(cell, needs_care, NULL);
    return 2 + safe + (cell.size - safe) * LONGEST_ESCAPE;
}

// ---- Nested values

ALWAYS_INLINE bool put_byte(Buffer *out, char byte, Error *error) {
    char *at = items_extend(out, 1, error);
    TRY(at);
    *at = byte;
    return true;
}

// Room for `size` bytes and CELL_SLACK more. end_at says how much of it was used.
ALWAYS_INLINE char *room_for(Buffer *out, size_t size, Error *error) {
    return items_extend(out, size + CELL_SLACK, error);
}

ALWAYS_INLINE bool end_at(Buffer *out, const char *end) {
    out->size = (size_t)(end - out->data);
    return true;
}

static bool put_string(Buffer *out, Text text, Error *error) {
    char *start = room_for(out, json_string_bound(text), error);
    return start && end_at(out, json_print_string(start, text));
}

static bool put_leaf(Buffer *out, const NestedType *leaf, Text payload, Error *error) {
    LeafValue value;
    TRY(leaf_value(leaf, payload, &value, error));
    if (leaf->type.kind == TYPE_STRING)
        return put_string(out, value.scalar.text, error);
    bool is_binary = leaf->domain == DOMAIN_TEXT, is_bare = is_bare_in_json(leaf->type);
    char *start =
        room_for(out, 2 + (is_binary ? 2 * value.scalar.text.size : VALUE_TEXT_MAX), error);
    TRY(start);
    if (is_bare) {
        char *end = print_value(start, leaf->type, value.scalar);
        if (leaf->domain != DOMAIN_REAL ||
            float_text_is_finite((Text){start, (size_t)(end - start)}))
            return end_at(out, end);
    }
    char *end = is_binary ? print_hex(start + 1, value.scalar.text)
                          : print_value(start + 1, leaf->type, value.scalar);
    *start = *end = '"';
    return end_at(out, end + 1);
}

static bool put_value(Buffer *out, const NestedType *node, Text payload, Error *error);

// A key that is no string in JSON becomes the string of its JSON.
static bool put_key(Buffer *out, const NestedType *node, Text payload, Error *error) {
    size_t start = out->size;
    TRY(put_value(out, node, payload, error));
    if (out->data[start] == '"')
        return true;
    size_t size = out->size - start;
    char *copy =
        room_for(out, CELL_SLACK + json_string_bound((Text){out->data + start, size}), error);
    TRY(copy);
    copy += CELL_SLACK; // clear of what is read past the key's end
    size = (size_t)(json_print_string(copy, (Text){out->data + start, size}) - copy);
    return end_at(out, (char *)memmove(out->data + start, copy, size) + size);
}

static bool put_entry(Buffer *out, const NestedType *entry, Text payload, Error *error) {
    Text key, value;
    return item_next(&payload, &key, error) && item_next(&payload, &value, error) &&
           put_key(out, &entry->children[0], key, error) && put_byte(out, ':', error) &&
           put_value(out, &entry->children[1], value, error);
}

static bool put_members(Buffer *out, const NestedType *node, Text payload, Error *error) {
    for (size_t i = 0; node->kind == NESTED_STRUCT ? i < node->child_count : payload.size; i++) {
        Text item;
        TRY(item_next(&payload, &item, error) && (!i || put_byte(out, ',', error)));
        if (node->kind == NESTED_STRUCT)
            TRY(put_string(out, node->children[i].name, error) && put_byte(out, ':', error) &&
                put_value(out, &node->children[i], item, error));
        else
            TRY((node->kind == NESTED_MAP ? put_entry : put_value)(out, node->children, item,
                                                                   error));
    }
    return true;
}

static bool put_value(Buffer *out, const NestedType *node, Text payload, Error *error) {
    if (item_is_null(node, payload))
        return buffer_append(out, "null", strlen("null"), error);
    if (node->kind == NESTED_LEAF)
        return put_leaf(out, node, payload, error);
    const char *brackets = node->kind == NESTED_LIST ? "[]" : "{}";
    return put_byte(out, brackets[0], error) && put_members(out, node, payload, error) &&
           put_byte(out, brackets[1], error);
}

bool json_print_nested(const NestedReader *reader, uint32_t first, uint32_t count, Text *cells,
                       Arena *arena, Error *error) {
    Buffer *out = arena_buffer(arena, error);
    TRY(out);
    for (uint32_t i = 0; i < count; i++) {
        Text payload;
        size_t start = out->size;
        TRY(nested_reader_row(reader, first + i, &payload, error) &&
            put_value(out, reader->root, payload, error));
        cells[i].size = out->size - start;
    }
    const char *next = out->data;
    for (Text *cell = cells; cell < cells + count; next += cell++->size)
        cell->data = next;
    return true;
}
