// Decimal digits, eight at a time in one register. Each printer returns the end of its text, and
// may scribble on the eight bytes after it.
#pragma once

#include "host/base/common.h"

enum { TEN_TO_THE_8 = 100000000 };
#define EIGHT_ZERO_CHARACTERS 0x3030303030303030U

// The digits of a value below 10^8, one in each byte, the leading one lowest. Each step splits
// every field in two, dividing by a multiplication that is exact over the field's range.
ALWAYS_INLINE uint64_t eight_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FU;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000FU;
    return tens | (pairs - 10 * tens) << 8;
}

// The last `count` of those digits, from 1 to 8.
ALWAYS_INLINE char *put_digits(char *out, uint64_t digits, unsigned count) {
    digits = (digits | EIGHT_ZERO_CHARACTERS) >> (64 - 8 * count);
    memcpy(out, &digits, sizeof digits);
    return out + count;
}

ALWAYS_INLINE char *print_below_10_to_the_8(char *out, uint32_t value) {
    uint64_t digits = eight_digits(value);
    return put_digits(out, digits, 8 - (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8);
}

ALWAYS_INLINE char *print_uint64(char *out, uint64_t value) {
    if (value < TEN_TO_THE_8)
        return print_below_10_to_the_8(out, (uint32_t)value);
    uint64_t high = value / TEN_TO_THE_8;
    if (high < TEN_TO_THE_8) {
        out = print_below_10_to_the_8(out, (uint32_t)high);
    } else {
        out = print_below_10_to_the_8(out, (uint32_t)(high / TEN_TO_THE_8));
        out = put_digits(out, eight_digits((uint32_t)(high % TEN_TO_THE_8)), 8);
    }
    return put_digits(out, eight_digits((uint32_t)(value % TEN_TO_THE_8)), 8);
}

ALWAYS_INLINE uint64_t magnitude_of(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

ALWAYS_INLINE char *print_minus_if(char *out, bool negative) {
    *out = '-';
    return out + negative;
}

ALWAYS_INLINE char *print_int64(char *out, int64_t value) {
    return print_uint64(print_minus_if(out, value < 0), magnitude_of(value));
}
