#include "host/expr/functions/text_routines.h"

#include <sha2.h>
#include <utf8proc.h>

#include "host/base/escape.h"
#include "host/base/utf8.h"
#include "host/expr/regex.h"
#include "host/table/value_print.h"

static Text text_from(Text text, size_t start) {
    return (Text){text.data + start, text.size - start};
}

static Text first_character(Text text) {
    Text first = {text.data, 1};
    while (first.size < text.size && utf8_continues(text.data[first.size]))
        first.size++;
    return first;
}

static Text last_character(Text text) {
    size_t start = text.size - 1;
    while (start && utf8_continues(text.data[start]))
        start--;
    return text_from(text, start);
}

// Where `part` first starts, or the text's size.
static size_t find(Text text, Text part) {
    const char *found = part.size == 1 ? memchr(text.data, *part.data, text.size)
                                       : memmem(text.data, text.size, part.data, part.size);
    return found ? (size_t)(found - text.data) : text.size;
}

// Without a second argument, Unicode's spaces go. A tab or a newline is none.
static bool is_trimmed(const HostCall *call, uint32_t row, Text character) {
    if (call->expr->operand_count > 1) {
        Text set = argument_text(call, 1, row);
        return find(set, character) < set.size;
    }
    if (character.size == 1)
        return *character.data == ' ';
    int32_t point = character_at(character, 0).point;
    return point >= 0 && utf8proc_category(point) == UTF8PROC_CATEGORY_ZS;
}

static bool trim(const HostCall *call, uint32_t row, bool left, bool right, Buffer *out) {
    Text text = argument_text(call, 0, row);
    while (left && text.size && is_trimmed(call, row, first_character(text)))
        text = text_from(text, first_character(text).size);
    while (right && text.size && is_trimmed(call, row, last_character(text)))
        text.size -= last_character(text).size;
    return append_text(call, out, text);
}

bool write_trimmed(const HostCall *call, uint32_t row, Buffer *out) {
    return trim(call, row, true, true, out);
}

bool write_left_trimmed(const HostCall *call, uint32_t row, Buffer *out) {
    return trim(call, row, true, false, out);
}

bool write_right_trimmed(const HostCall *call, uint32_t row, Buffer *out) {
    return trim(call, row, false, true, out);
}

bool write_concatenated(const HostCall *call, uint32_t row, Buffer *out) {
    for (size_t i = 0; i < call->expr->operand_count; i++)
        TRY(!argument_is_valid(call, i, row) ||
            append_text(call, out, argument_text(call, i, row)));
    return true;
}

bool write_replaced(const HostCall *call, uint32_t row, Buffer *out) {
    Text rest = argument_text(call, 0, row), old = argument_text(call, 1, row);
    for (size_t at; old.size && (at = find(rest, old)) < rest.size;
         rest = text_from(rest, at + old.size))
        TRY(append_text(call, out, (Text){rest.data, at}) &&
            append_text(call, out, argument_text(call, 2, row)));
    return append_text(call, out, rest);
}

// Takes the next part, and says whether another follows. With no separator, each character is one.
static bool take_part(Text *rest, Text separator, Text *part) {
    *part = separator.size || !rest->size ? (Text){rest->data, find(*rest, separator)}
                                          : first_character(*rest);
    TRY(part->size < rest->size);
    *rest = text_from(*rest, part->size + separator.size);
    return true;
}

bool write_part(const HostCall *call, uint32_t row, Buffer *out) {
    Text text = argument_text(call, 0, row), separator = argument_text(call, 1, row), part = {0};
    Int128 number = argument_value(call, 2, row).integer;
    if (number < 0) {
        Text rest = text;
        for (number += 2; take_part(&rest, separator, &part);)
            number++;
    }
    for (bool has_more = true; has_more && number > 0; number--) {
        has_more = take_part(&text, separator, &part);
        if (number == 1)
            return append_text(call, out, part);
    }
    return true;
}

bool write_sha256(const HostCall *call, uint32_t row, Buffer *out) {
    Text text = argument_text(call, 0, row);
    SHA2_CTX state;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    char hex[2 * sizeof digest];
    SHA256Init(&state);
    SHA256Update(&state, (const uint8_t *)text.data, text.size);
    SHA256Final(digest, &state);
    print_hex(hex, (Text){(const char *)digest, sizeof digest});
    return append_text(call, out, (Text){hex, sizeof hex});
}

bool write_rewritten(const HostCall *call, uint32_t row, Buffer *out) {
    return regex_rewrite(call->state, argument_text(call, 0, row), argument_text(call, 1, row),
                         (RewriteMode)call->expr->low.integer, out, call->error);
}

bool rewrite_rows(HostCall *call, Vector *out) {
    TRY(call->state = regex_open(call->expr->regex, call->arena, call->error));
    regex_prepare_rows(call->state, call->arguments);
    bool is_done = map_to_text(call, out);
    regex_close(call->state);
    return is_done;
}
