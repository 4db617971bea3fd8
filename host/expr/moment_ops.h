// The pieces of a number that integer sums can add up without loss, for an exact variance.
#pragma once

#include "host/expr/wide_ops.h"

enum { MOST_SQUARE_DIGITS = 4 };

// How many digits the squares of integers up to this magnitude have.
static inline unsigned square_digit_count(Uint128 magnitude) {
    return magnitude <= (Uint128)1 << 31   ? 1
           : magnitude <= (Uint128)1 << 63 ? 2
           : magnitude <= (Uint128)1 << 95 ? 3
                                           : MOST_SQUARE_DIGITS;
}

// A digit of the square in base 2^64, the lowest first. Digits are signed, so that each is an
// int64: half the base is added to each place before its carry, and taken off after.
SHARED_INLINE int64_t square_digit(Int128 value, unsigned index) {
    const uint64_t half = (uint64_t)1 << 63;
    Uint128 magnitude = wide_magnitude(value);
    uint64_t low = (uint64_t)magnitude, high = (uint64_t)(magnitude >> 64);
    Uint128 across = (Uint128)low * high, top = (Uint128)high * high;
    Uint128 place = (Uint128)low * low + half;
    if (index > 0)
        place = (place >> 64) + 2 * (Uint128)(uint64_t)across + half;
    if (index > 1)
        place = (place >> 64) + 2 * (across >> 64) + (uint64_t)top + half;
    if (index > 2)
        place = (place >> 64) + (top >> 64) + half;
    return (int64_t)((uint64_t)place - half);
}

// The same for an int64, whose square has two.
SHARED_INLINE int64_t narrow_square_digit(int64_t value, unsigned index) {
    Uint128 square = (Uint128)((Int128)value * value);
    return (int64_t)(index == 0 ? square : index == 1 ? (square + ((uint64_t)1 << 63)) >> 64 : 0);
}

// A finite double is `units * 2^(BAND_BITS * band + LEAST_BAND_EXPONENT)`, with units below 2^62. A
// *band* is that many neighbouring exponents. Infinities and NaN have one of their own.
enum { BAND_BITS = 10, LEAST_BAND_EXPONENT = -1075, NOT_FINITE_BAND = 2046 / BAND_BITS + 1 };

SHARED_INLINE int64_t real_band(uint64_t bits) {
    uint32_t exponent = (uint32_t)(bits >> 52) & 2047;
    return exponent == 2047 ? (uint32_t)NOT_FINITE_BAND : exponent / BAND_BITS;
}

SHARED_INLINE int64_t real_units(uint64_t bits) {
    uint32_t exponent = (uint32_t)(bits >> 52) & 2047;
    uint64_t significand = (bits & low_bits(52)) | (uint64_t)(exponent != 0) << 52;
    int64_t units = (int64_t)(significand << MAX(exponent, 1U) % BAND_BITS);
    return bits >> 63 ? -units : units;
}
