#include "host/base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool base64_encode(Text bytes, Arena *arena, Text *text, Error *error) {
    size_t size = 4 * divide_up(bytes.size, 3);
    char *out = ARENA_ARRAY(arena, char, size, error);
    TRY(out);
    *text = (Text){out, size};
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t taken = MIN(bytes.size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < taken ? (uint8_t)bytes.data[at + i] : 0U);
        memset(out, '=', 4);
        for (size_t i = 0; i <= taken; i++)
            out[i] = digits[bits >> (18 - 6 * i) & 63];
        out += 4;
    }
    return true;
}

bool base64_decode(Text text, Arena *arena, Text *bytes, Error *error) {
    char *out = ARENA_ARRAY(arena, char, text.size, error);
    TRY(out);
    *bytes = (Text){out, 0};
    uint8_t ranks[UINT8_MAX + 1] = {0}; // one more than a digit's value
    for (uint8_t i = 0; digits[i]; i++)
        ranks[(uint8_t)digits[i]] = (uint8_t)(i + 1);
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < text.size && ranks[(uint8_t)text.data[i]]; i++) {
        bits = bits << 6 | (ranks[(uint8_t)text.data[i]] - 1U);
        held += 6;
        if (held >= 8) {
            held -= 8;
            out[bytes->size++] = (char)(bits >> held);
        }
    }
    return true;
}
