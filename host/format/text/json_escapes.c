#include "host/format/text/json_escapes.h"

#include <utf8proc.h>

#include "host/table/value_parse.h"

enum { UNIT_SIZE = sizeof "\\u0000" - 1 };

static bool take_code_unit(Text *rest, int32_t *unit) {
    TRY(rest->size >= UNIT_SIZE && rest->data[0] == '\\' && rest->data[1] == 'u');
    *unit = 0;
    for (size_t i = 2; i < UNIT_SIZE; i++) {
        int digit = hex_digit_value(rest->data[i]);
        TRY(digit >= 0);
        *unit = *unit * 16 + digit;
    }
    *rest = (Text){rest->data + UNIT_SIZE, rest->size - UNIT_SIZE};
    return true;
}

size_t json_take_escape(Text *rest, char bytes[4]) {
    static const char meanings[UINT8_MAX + 1] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',
                                                 ['b'] = '\b', ['f'] = '\f',  ['n'] = '\n',
                                                 ['r'] = '\r', ['t'] = '\t'};
    enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATES = 0x400 };
    TRY(rest->size > 1);
    if ((*bytes = meanings[(uint8_t)rest->data[1]])) {
        *rest = (Text){rest->data + 2, rest->size - 2};
        return 1;
    }
    int32_t code = 0, low = 0;
    TRY(take_code_unit(rest, &code));
    Text after = *rest;
    if ((code & -SURROGATES) == HIGH_SURROGATE && take_code_unit(&after, &low) &&
        (low & -SURROGATES) == LOW_SURROGATE) {
        code = 0x10000 + (code - HIGH_SURROGATE) * SURROGATES + low - LOW_SURROGATE;
        *rest = after;
    }
    return (size_t)utf8proc_encode_char(utf8proc_codepoint_valid(code) ? code : 0xFFFD,
                                        (utf8proc_uint8_t *)bytes);
}

char *json_unescape(Text content, char *out) {
    for (const char *escape; (escape = memchr(content.data, '\\', content.size));) {
        size_t plain = (size_t)(escape - content.data);
        out = mempcpy(out, content.data, plain);
        content = (Text){escape, content.size - plain};
        size_t size = json_take_escape(&content, out);
        assert(size);
        out += size;
    }
    return mempcpy(out, content.data, content.size);
}
