// Operations on text values, byte by byte, for both backends.
#pragma once

#include "host/expr/expr.h"
#include "host/expr/operand.h"

SHARED_INLINE uint64_t text_size(Value text) {
    return text.high & ~(TEXT_AS_LOWER | TEXT_AS_UPPER);
}

// The bytes as they are stored, before any change of case.
SHARED_INLINE const uint8_t *text_bytes(Value text) {
    return (const uint8_t *)text.low; // NOLINT(performance-no-int-to-ptr): a register holds it
}

SHARED_INLINE unsigned text_byte(Value text, uint64_t index) {
    unsigned byte = text_bytes(text)[index];
    if (text.high & TEXT_AS_LOWER)
        return byte - 'A' < 26 ? byte + 32 : byte;
    if (text.high & TEXT_AS_UPPER)
        return byte - 'a' < 26 ? byte - 32 : byte;
    return byte;
}

// Up to 8 bytes, and at least 1, as a little-endian word.
SHARED_INLINE uint64_t text_word(const uint8_t *bytes, uint64_t size) {
    uint64_t word = 0;
#ifdef __CUDA_ARCH__
    // A GPU loads only aligned words. Each of these has one of the bytes.
    const unsigned skipped = (uintptr_t)bytes % 8;
    const uint64_t *words = (const uint64_t *)(bytes - skipped);
    word = words[0] >> 8 * skipped;
    if (skipped != 0 && size > 8 - skipped)
        word |= words[1] << (64 - 8 * skipped);
#else
    memcpy(&word, bytes, sizeof word); // MEMORY_SLACK allows it
#endif
    return size < 8 ? word & low_bits(8 * (unsigned)size) : word;
}

SHARED_INLINE int text_order(Value a, Value b) {
    uint64_t shared = MIN(text_size(a), text_size(b));
    for (uint64_t i = 0; i < shared; i++) {
        int difference = (int)text_byte(a, i) - (int)text_byte(b, i);
        if (difference)
            return difference;
    }
    return (text_size(a) > text_size(b)) - (text_size(a) < text_size(b));
}

SHARED_INLINE bool continues_code_point(unsigned byte) {
    return (byte & 0xC0) == 0x80;
}

// How many of a word's bytes do.
SHARED_INLINE uint64_t continuing_bytes(uint64_t word) {
    const uint64_t ones = 0x0101010101010101;
    return (word >> 7 & ~(word >> 6) & ones) * ones >> 56;
}

SHARED_INLINE uint64_t text_code_points(Value text) {
    uint64_t size = text_size(text), count = size, at = 0;
    for (; at + 8 <= size; at += 8)
        count -= continuing_bytes(text_word(text_bytes(text) + at, 8));
    if (at < size)
        count -= continuing_bytes(text_word(text_bytes(text) + at, size - at));
    return count;
}

SHARED_INLINE uint64_t text_next_code_point(Value text, uint64_t index) {
    do
        index++;
    while (index < text_size(text) && continues_code_point(text_bytes(text)[index]));
    return index;
}

SHARED_INLINE bool is_like_literal(unsigned item) {
    return item != LIKE_ANY_RUN && item != LIKE_ANY_ONE;
}

// Skips, seven places at a time, to where the pattern's next two items could match. `at` starts a
// code point, and so does the result.
SHARED_INLINE uint64_t text_skip_to(Value text, uint64_t at, const uint8_t *items, uint64_t count) {
    const uint64_t ones = 0x0101010101010101, size = text_size(text);
    if (count == 0)
        return size;
    if (size != text.high || !is_like_literal(items[0]) || continues_code_point(items[0]))
        return at;
    const uint64_t first = ones * items[0];
    const uint64_t second_counts = count > 1 && is_like_literal(items[1]) ? ~(uint64_t)0 : 0;
    const uint64_t second = second_counts ? ones * items[1] : 0;
    for (; at < size; at += 7) {
        uint64_t word = text_word(text_bytes(text) + at, size - at);
        uint64_t differences = (word ^ first) | ((word >> 8 ^ second) & second_counts);
        // The lowest of these bits is that of the first byte without a difference.
        uint64_t matches = (differences - ones) & ~differences & ones << 15 >> 8;
        if (matches == 0)
            continue;
        for (; !(matches & 0x80); matches >>= 8)
            at++;
        break;
    }
    return MIN(at, size);
}

// Greedy matching. On a mismatch, the latest `%` takes one more code point and the rest is tried
// again. Earlier ones never need to take more, so this keeps no stack.
SHARED_INLINE bool text_like(Value text, Value pattern) {
    const uint8_t *wanted = text_bytes(pattern);
    uint64_t size = text_size(text), pattern_size = text_size(pattern);
    uint64_t at = 0, next = 0, after_run = 0, run_end = 0;
    while (at < size) {
        unsigned item = next < pattern_size ? wanted[next] : 0x100;
        if (item == LIKE_ANY_RUN) {
            after_run = ++next;
            at = run_end = text_skip_to(text, at, wanted + next, pattern_size - next);
        } else if (item == LIKE_ANY_ONE) {
            at = text_next_code_point(text, at);
            next++;
        } else if (item == text_byte(text, at)) {
            at++;
            next++;
        } else if (after_run) {
            next = after_run;
            at = run_end = text_skip_to(text, text_next_code_point(text, run_end), wanted + next,
                                        pattern_size - next);
        } else {
            return false;
        }
    }
    while (next < pattern_size && wanted[next] == LIKE_ANY_RUN)
        next++;
    return next == pattern_size;
}

// On the host: fills the offsets and bytes of a plain vector with a text for each row.
static inline bool store_texts(const Value *texts, uint64_t *offsets, Arena *arena, Vector *result,
                               Error *error) {
    for (size_t row = 0; row < result->rows; row++)
        offsets[row + 1] = offsets[row] + text_size(texts[row]);
    char *__restrict__ bytes = (char *)arena_allocate(arena, offsets[result->rows], 1, error);
    TRY(bytes);
    for (size_t row = 0; row < result->rows; row++) {
        Value text = texts[row];
        char *out = bytes + offsets[row];
        if (text.high != text_size(text))
            for (size_t i = 0; i < text_size(text); i++)
                out[i] = (char)text_byte(text, i);
        else if (text.high)
            memcpy(out, text_bytes(text), text.high);
    }
    result->bytes = bytes;
    return true;
}
