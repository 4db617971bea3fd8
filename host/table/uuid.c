#include "host/table/uuid.h"

#include "host/table/value_parse.h"

static bool dash_precedes(size_t byte) {
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

void uuids_print(const char *stored, size_t count, char *out) {
    const char *digits = "0123456789abcdef";
    for (size_t i = 0; i < count * UUID_BYTES; i++) {
        if (dash_precedes(i % UUID_BYTES))
            *out++ = '-';
        *out++ = digits[(uint8_t)stored[i] >> 4];
        *out++ = digits[stored[i] & 15];
    }
}

bool uuid_parse(Text text, char *out) {
    TRY(text.size == UUID_TEXT_BYTES);
    const char *at = text.data;
    for (size_t i = 0; i < UUID_BYTES; i++, at += 2) {
        TRY(!dash_precedes(i) || *at++ == '-');
        TRY(parse_hex((Text){at, 2}, out + i));
    }
    return true;
}
