// 128-bit arithmetic that notices overflow, from pieces that a GPU has too.
#pragma once

#include "host/expr/operand.h"

SHARED_INLINE Uint128 wide_magnitude(Int128 value) {
    return value < 0 ? 0 - (Uint128)value : (Uint128)value;
}

SHARED_INLINE Value wide_checked(Uint128 bits, bool overflowed) {
    return overflowed ? value_flagged(VALUE_OVERFLOWED) : value_of_wide((Int128)bits);
}

SHARED_INLINE Value wide_add(Int128 a, Int128 b) {
    Int128 sum = (Int128)((Uint128)a + (Uint128)b);
    return wide_checked((Uint128)sum, ((a ^ sum) & (b ^ sum)) < 0);
}

SHARED_INLINE Value wide_subtract(Int128 a, Int128 b) {
    Int128 difference = (Int128)((Uint128)a - (Uint128)b);
    return wide_checked((Uint128)difference, ((a ^ b) & (a ^ difference)) < 0);
}

SHARED_INLINE Value wide_multiply(Int128 a, Int128 b) {
    // Most factors fit 64 bits. Their product cannot overflow, and needs no branch on their signs.
    if (a == (int64_t)a && b == (int64_t)b)
        return value_of_wide((Int128)(int64_t)a * (int64_t)b);
    bool negative = (a < 0) != (b < 0);
    Uint128 larger = MAX(wide_magnitude(a), wide_magnitude(b));
    Uint128 smaller = MIN(wide_magnitude(a), wide_magnitude(b));
    Uint128 lower = (Uint128)(uint64_t)larger * (uint64_t)smaller;
    Uint128 upper = (larger >> 64) * (uint64_t)smaller + (lower >> 64);
    Uint128 product = upper << 64 | (uint64_t)lower;
    return wide_checked(negative ? 0 - product : product,
                        smaller >> 64 || upper >> 64 ||
                            product > (Uint128)INT128_GREATEST + negative);
}

// The nearest double.
SHARED_INLINE double wide_to_real(Int128 value) {
    Uint128 magnitude = wide_magnitude(value);
    double scale = value < 0 ? -1 : 1;
    // Bits that are shifted out leave a sticky bit, so the one conversion below rounds correctly.
    while (magnitude >> 64) {
        magnitude = magnitude >> 8 | (uint8_t)((uint8_t)magnitude != 0);
        scale *= 256;
    }
    return (double)(uint64_t)magnitude * scale;
}

// Of a whole number from 0 to 2^127.
SHARED_INLINE Uint128 wide_of_whole(double size) {
    uint64_t upper = (uint64_t)(size * 0x1p-64);
    return (Uint128)upper << 64 | (uint64_t)(size - (double)upper * 0x1p64);
}

// -1, 0 or 1 as the integer is below, at or above the real; NaN for NaN.
SHARED_INLINE double wide_order(Int128 integer, double real) {
    double nearest = wide_to_real(integer);
    if (nearest != real)
        return nearest < real ? -1 : (nearest > real ? 1 : real);
    // They are equal once rounded, so the real is whole and at most 2^127.
    Uint128 whole = wide_of_whole(real < 0 ? -real : real);
    Uint128 magnitude = wide_magnitude(integer);
    return ((magnitude > whole) - (magnitude < whole)) * (real < 0 ? -1 : 1);
}
