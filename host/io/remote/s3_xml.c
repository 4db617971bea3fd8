#include "host/io/remote/s3_xml.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "host/io/url.h"

// The `<` of the next tag with this name after `start`, which is "<" or "</".
static const char *find_tag(const char *at, const char *end, const char *start, const char *name) {
    size_t skipped = strlen(start), size = skipped + strlen(name);
    for (; at < end && (at = memchr(at, '<', (size_t)(end - at))); at++)
        if ((size_t)(end - at) > size && memcmp(at, start, skipped) == 0 &&
            memcmp(at + skipped, name, size - skipped) == 0 &&
            (at[size] == '>' || at[size] == '/' || isspace((uint8_t)at[size])))
            return at;
    return NULL;
}

bool xml_next(Text *rest, const char *name, Text *content) {
    TRY(rest->size);
    const char *end = rest->data + rest->size, *tag = find_tag(rest->data, end, "<", name);
    const char *tag_end = tag ? memchr(tag, '>', (size_t)(end - tag)) : NULL;
    TRY(tag_end);
    const char *closing = tag_end[-1] == '/' ? tag_end + 1 : find_tag(tag_end, end, "</", name);
    TRY(closing);
    *content = (Text){tag_end + 1, (size_t)(closing - tag_end - 1)};
    *rest = (Text){closing, (size_t)(end - closing)};
    return true;
}

Text xml_content(Text xml, const char *name) {
    Text content;
    return xml_next(&xml, name, &content) ? content : text_of("");
}

// The character that the entity at `*at` stands for, which is then passed; or 0.
static int32_t take_entity(char **at) {
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (string_starts_with(*at, names[i])) {
            *at += strlen(names[i]);
            return "&<>\"'"[i];
        }
    }
    TRY((*at)[1] == '#');
    bool is_hex = (*at)[2] == 'x';
    char *end;
    unsigned long point = strtoul(*at + 2 + is_hex, &end, is_hex ? 16 : 10);
    TRY(*end == ';' && point <= 0x10FFFF);
    *at = end + 1;
    return (int32_t)point;
}

#define MALFORMED(error) FAIL(error, "the store's answer is not the XML that S3 gives")

char *xml_text(Text xml, const char *name, Arena *arena, Error *error) {
    Text content = xml_content(xml, name);
    char *text = arena_copy(arena, content, error), *out = text;
    TRY(text && (strlen(text) == content.size || MALFORMED(error)));
    for (char *at = text; *at;) {
        if (*at != '&') {
            *out++ = *at++;
            continue;
        }
        int32_t point = take_entity(&at);
        TRY(point || MALFORMED(error));
        out += utf8proc_encode_char(point, (uint8_t *)out);
    }
    *out = '\0';
    return text;
}

// ---- Listings

static bool is_word(Text text, const char *word) {
    return text_compare(text, text_of(word)) == 0;
}

// Escapes keep a key's control characters out of the XML. A store may not know of them.
static const char *read_key(Text xml, const char *name, bool is_escaped, Arena *arena,
                            Error *error) {
    char *key = xml_text(xml, name, arena, error);
    if (!key || !is_escaped)
        return key;
    for (char *plus = key; (plus = strchr(plus, '+'));)
        *plus = ' ';
    size_t size = url_unescape(key, strlen(key));
    key[size] = '\0';
    TRY(strlen(key) == size || FAIL(error, "a key that starts with '%s' holds a NUL", key));
    return key;
}

static bool read_size(Text text, uint64_t *size) {
    TRY(text.size && text.size <= 18);
    *size = 0;
    for (size_t i = 0; i < text.size; i++) {
        TRY(isdigit((uint8_t)text.data[i]));
        *size = *size * 10 + (uint64_t)(text.data[i] - '0');
    }
    return true;
}

static bool add_key(ListingPage *page, ListedKey listed, const char *prefix, Arena *arena,
                    Error *error) {
    TRY(listed.key &&
        ((*listed.key && string_starts_with(listed.key, prefix)) ||
         FAIL(error, "the store lists the key '%s', which is not in the folder", listed.key)) &&
        (strlen(listed.key) <= KEY_MAX_BYTES ||
         FAIL(error, "the store lists a key of more than %d bytes", KEY_MAX_BYTES)) &&
        ARENA_GROW(arena, page->keys, page->count, error));
    page->keys[page->count++] = listed;
    return true;
}

bool s3_parse_listing(Text xml, const char *prefix, Arena *arena, ListingPage *page, Error *error) {
    *page = (ListingPage){0};
    Text all, item;
    TRY(xml_next(&xml, "ListBucketResult", &all) || MALFORMED(error));
    bool is_escaped = is_word(xml_content(all, "EncodingType"), "url");
    Text rest = all;
    while (xml_next(&rest, "Contents", &item)) {
        ListedKey listed = {.key = read_key(item, "Key", is_escaped, arena, error)};
        TRY(listed.key && (listed.etag = xml_text(item, "ETag", arena, error)) &&
            (read_size(xml_content(item, "Size"), &listed.size) || MALFORMED(error)) &&
            add_key(page, listed, prefix, arena, error));
    }
    TRY(!find_tag(rest.data, rest.data + rest.size, "<", "Contents") || MALFORMED(error));
    for (rest = all; xml_next(&rest, "CommonPrefixes", &item);)
        TRY(add_key(page, (ListedKey){.key = read_key(item, "Prefix", is_escaped, arena, error)},
                    prefix, arena, error));
    if (!is_word(xml_content(all, "IsTruncated"), "true"))
        return true;
    TRY(page->next_token = xml_text(all, "NextContinuationToken", arena, error));
    return *page->next_token ||
           FAIL(error, "the store cut its listing short, and does not say where it goes on");
}
