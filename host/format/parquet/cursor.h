// Reading untrusted bytes in order. A read past the end gives zeros and sets `failed` for good.
#pragma once

#include "host/base/common.h"

typedef struct ByteCursor {
    const char *at;
    const char *end;
    bool failed;
} ByteCursor;

static inline uint32_t load_32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t load_64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline ByteCursor cursor_of(Text bytes) {
    return (ByteCursor){bytes.data, bytes.data + bytes.size, false};
}

static inline size_t cursor_left(const ByteCursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(ByteCursor *cursor) {
    cursor->at = cursor->end;
    cursor->failed = true;
}

static inline Text cursor_take(ByteCursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return (Text){cursor->at, 0};
    }
    cursor->at += size;
    return (Text){cursor->at - size, size};
}

static inline Text cursor_rest(const ByteCursor *cursor) {
    return (Text){cursor->at, cursor_left(cursor)};
}

static inline uint8_t cursor_byte(ByteCursor *cursor) {
    if (__builtin_expect(cursor->at < cursor->end, true))
        return (uint8_t)*cursor->at++;
    cursor_fail(cursor);
    return 0;
}

static inline uint32_t cursor_32(ByteCursor *cursor) {
    Text word = cursor_take(cursor, sizeof(uint32_t));
    return word.size ? load_32(word.data) : 0;
}

// Bytes that follow their 32-bit length.
static inline Text cursor_sized(ByteCursor *cursor) {
    return cursor_take(cursor, cursor_32(cursor));
}

static inline uint64_t cursor_varint(ByteCursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline int64_t cursor_zigzag(ByteCursor *cursor) {
    uint64_t value = cursor_varint(cursor);
    return (int64_t)((value >> 1) ^ -(value & 1));
}
